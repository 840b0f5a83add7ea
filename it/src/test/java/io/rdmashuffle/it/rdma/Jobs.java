package io.rdmashuffle.it.rdma;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.CollectionAccumulator;
import scala.Tuple2;

/** Small jobs that between them use each serializer, and each of Spark's writers. */
enum Jobs {
  REGISTERED_KRYO_BYPASS("PartitionedWriter"),
  /** Above the bypass threshold, the plugin's writer takes execution memory here. */
  REGISTERED_KRYO_SERIALIZED("PartitionedWriter"),
  KRYO_COMBINED("PartitionedWriter"),
  JAVA_BYPASS("BypassMergeSortShuffleWriter"),
  JAVA_COMBINED("PartitionedWriter"),
  SOME_EMPTY_OUTPUTS("PartitionedWriter"),
  SQL_ROWS(null);

  private static final int MAPS = 4;

  /** The class that is expected to write, with the plugin; null where a job cannot see it. */
  final String writer;

  /** The rows in order, and the writers that called the map function. */
  record Outcome(List<String> rows, Set<String> writers) {}

  Jobs(String writer) {
    this.writer = writer;
  }

  /** Kryo, with registration required. A job that wants another serializer brings its own. */
  static SparkConf settings() {
    return new SparkConf(false)
        .set("spark.serializer", KryoSerializer.class.getName())
        .set("spark.shuffle.sort.bypassMergeThreshold", "7")
        .set("spark.kryo.registrationRequired", "true")
        .set("spark.kryo.classesToRegister", Object[].class.getName())
        .set("spark.sql.shuffle.partitions", "8")
        .set("spark.sql.adaptive.enabled", "false")
        .set("spark.sql.codegen.wholeStage", "false");
  }

  Outcome run(JavaSparkContext context) {
    if (this == SQL_ROWS) {
      return new Outcome(sqlRows(), Set.of());
    }
    CollectionAccumulator<String> writers = context.sc().collectionAccumulator();
    boolean someEmpty = this == SOME_EMPTY_OUTPUTS;
    JavaPairRDD<Integer, String> pairs =
        context
            .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
            .flatMapToPair(
                map -> {
                  writers.add(callingWriter());
                  return pairsOf(map, someEmpty).iterator();
                });
    List<String> rows =
        shuffle(pairs)
            .mapPartitionsWithIndex(
                (partition, records) -> {
                  List<String> some = new ArrayList<>();
                  records.forEachRemaining(record -> some.add(partition + " " + record));
                  return some.iterator();
                },
                false)
            .collect();
    return new Outcome(rows.stream().sorted().toList(), Set.copyOf(writers.value()));
  }

  /** The rows, worked out without Spark. {@link LocalModeTest} shows them to be stock Spark's. */
  List<String> expectedRows() {
    if (this == SQL_ROWS) {
      return IntStream.range(0, 37).mapToObj(Jobs::expectedSqlRow).sorted().toList();
    }
    Stream<Tuple2<Integer, String>> pairs =
        IntStream.range(0, MAPS)
            .boxed()
            .flatMap(map -> pairsOf(map, this == SOME_EMPTY_OUTPUTS).stream());
    if (this == KRYO_COMBINED || this == JAVA_COMBINED) {
      pairs =
          pairs.collect(Collectors.toMap(Tuple2::_1, Tuple2::_2, Jobs::greater)).entrySet().stream()
              .map(entry -> new Tuple2<>(entry.getKey(), entry.getValue()));
    }
    int partitions = this == REGISTERED_KRYO_SERIALIZED ? 8 : 4;
    return pairs.map(pair -> pair._1() % partitions + " " + pair).sorted().toList();
  }

  private static String expectedSqlRow(int group) {
    int[] ids = IntStream.range(0, 1000).filter(id -> id % 37 == group).toArray();
    String greatest = IntStream.of(ids).mapToObj(id -> "row " + id).reduce("", Jobs::greater);
    return "[%s,%s,%s,%s]".formatted(group, ids.length, IntStream.of(ids).sum(), greatest);
  }

  private JavaPairRDD<Integer, String> shuffle(JavaPairRDD<Integer, String> pairs) {
    Serializer java = new JavaSerializer(new SparkConf(false));
    return switch (this) {
      case REGISTERED_KRYO_SERIALIZED -> pairs.partitionBy(new HashPartitioner(8));
      case KRYO_COMBINED -> greatest(pairs, new KryoSerializer(new SparkConf(false)));
      case JAVA_COMBINED -> greatest(pairs, java);
      case JAVA_BYPASS -> {
        JavaPairRDD<Integer, String> shuffled = pairs.partitionBy(new HashPartitioner(4));
        ((ShuffledRDD<?, ?, ?>) shuffled.rdd()).setSerializer(java);
        yield shuffled;
      }
      default -> pairs.partitionBy(new HashPartitioner(4));
    };
  }

  private static JavaPairRDD<Integer, String> greatest(
      JavaPairRDD<Integer, String> pairs, Serializer serializer) {
    return pairs.combineByKey(
        value -> value, Jobs::greater, Jobs::greater, new HashPartitioner(4), true, serializer);
  }

  private static String greater(String one, String other) {
    return one.compareTo(other) > 0 ? one : other;
  }

  /** With some empty, the last two maps write nothing, and the last partition gets nothing. */
  private static List<Tuple2<Integer, String>> pairsOf(int map, boolean someEmpty) {
    return IntStream.range(0, 200)
        .filter(row -> !someEmpty || (map < 2 && row % 4 != 3))
        .mapToObj(row -> new Tuple2<>(row % 40, (row * 31 + map * 17) % 101 + " of map " + map))
        .toList();
  }

  private static String callingWriter() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .map(StackWalker.StackFrame::getClassName)
                    .filter(name -> name.matches(".*(Shuffle|Partitioned)Writer"))
                    .map(name -> name.substring(name.lastIndexOf('.') + 1))
                    .findFirst()
                    .orElse("none"));
  }

  private static List<String> sqlRows() {
    String query =
        "SELECT id % 37, count(*), sum(id), max(concat('row ', id))"
            + " FROM range(0, 1000, 1, 4) GROUP BY 1";
    return SparkSession.builder().getOrCreate().sql(query).collectAsList().stream()
        .map(Row::toString)
        .sorted()
        .toList();
  }
}
