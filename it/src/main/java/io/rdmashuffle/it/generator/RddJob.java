package io.rdmashuffle.it.generator;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Digest;
import io.rdmashuffle.it.jobs.Seeded;
import java.io.Serializable;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * One or two operators on pairs. The last has {@code partitions}.
 *
 * @param abandons whether it stops reading each partition after a few records
 * @param combinesHashes whether values are replaced by their hashes before they are combined
 */
record RddJob(
    Data data,
    Values values,
    List<Step> steps,
    int partitions,
    boolean abandons,
    KeyForm keyForm,
    boolean combinesHashes)
    implements Operators, Serializable {
  private static final int FIRST_STEPS_PARTITIONS = 5;
  private static final int READ_BEFORE_ABANDONING = 3;

  /** What the values are made into. */
  enum Values {
    BYTES,
    STRINGS,
    SHARING_AN_OBJECT
  }

  /** Those from {@link #REDUCE} on hold values in memory that cannot spill. */
  enum Step {
    PARTITION,
    REPARTITION,
    SORT,
    SORT_FALLING,
    SORT_WITHIN_PARTITIONS,
    REDUCE,
    AGGREGATE,
    GROUP,
    JOIN
  }

  /** Deserializing gives every record the same one. */
  enum Dictionary {
    SHARED;

    @SuppressWarnings({"ImmutableEnumChecker", "UnusedVariable"})
    private final long[] entries = new long[1 << 20];
  }

  /** A class and not a record, since older Kryo cannot write records. */
  static final class Document implements Serializable {
    byte[] body = {};
    Dictionary dictionary = Dictionary.SHARED;
  }

  static RddJob draw(Dice dice, Data data, int partitions) {
    List<Step> all = List.of(Step.values());
    List<Step> choices = data.isHuge() ? all.subList(0, Step.REDUCE.ordinal()) : all;
    Step last = dice.percent(25) ? Step.PARTITION : dice.oneOf(choices);
    List<Step> steps =
        dice.percent(25) && !data.isHuge() ? List.of(dice.oneOf(choices), last) : List.of(last);
    Values values = dice.percent(40) ? Values.BYTES : dice.oneOf(List.of(Values.values()));
    return new RddJob(
        data,
        values,
        steps,
        partitions,
        dice.percent(15) && placesByKey(last),
        dice.oneOf(List.of(KeyForm.values())),
        dice.percent(40));
  }

  /** Otherwise a record's partition may depend on the order of blocks. */
  private static boolean placesByKey(Step step) {
    return step != Step.REPARTITION && step != Step.SORT && step != Step.SORT_FALLING;
  }

  @Override
  public Answer run(SparkSession spark, int tasks) {
    JavaPairRDD<Long, Object> pairs =
        Seeded.ids(spark, data.rows(), data.maps())
            .mapToPair(row -> new Tuple2<>(data.key(row), valueOf(data.value(row))));
    for (Step step : steps.subList(0, steps.size() - 1)) {
      pairs = apply(step, pairs, FIRST_STEPS_PARTITIONS);
    }
    Step last = steps.get(steps.size() - 1);
    return Answer.sum(
        apply(last, pairs, partitions)
            .mapPartitionsWithIndex((index, records) -> digest(last, index, records), false)
            .coalesce(tasks)
            .collect());
  }

  private Object valueOf(byte[] bytes) {
    if (values == Values.SHARING_AN_OBJECT) {
      Document document = new Document();
      document.body = bytes;
      return document;
    }
    return values == Values.STRINGS ? new String(bytes, ISO_8859_1) : bytes;
  }

  private JavaPairRDD<Long, Object> apply(Step step, JavaPairRDD<Long, Object> in, int n) {
    return switch (step) {
      case PARTITION -> in.partitionBy(new HashPartitioner(n));
      case REPARTITION -> in.repartition(n);
      case SORT -> in.sortByKey(true, n);
      case SORT_FALLING -> in.sortByKey(false, n);
      case SORT_WITHIN_PARTITIONS ->
          in.repartitionAndSortWithinPartitions(new HashPartitioner(n), Comparator.naturalOrder());
      case REDUCE, AGGREGATE, GROUP -> {
        JavaPairRDD<Object, Object> formed =
            in.mapToPair(
                pair ->
                    new Tuple2<>(
                        keyForm.of(pair._1()), combinesHashes ? hashOf(pair._2()) : pair._2()));
        yield combine(step, formed, n)
            .mapToPair(pair -> new Tuple2<>(keyForm.keyOf(pair._1()), pair._2()));
      }
      case JOIN ->
          in.join(in.mapValues(RddJob::hashOf).reduceByKey(Long::sum, 3), n)
              .mapValues(both -> Digest.hash(both._2(), hashOf(both._1())));
    };
  }

  private static JavaPairRDD<Object, Object> combine(
      Step step, JavaPairRDD<Object, Object> in, int n) {
    return switch (step) {
      case REDUCE -> in.reduceByKey((a, b) -> hashOf(a) > hashOf(b) ? a : b, n);
      case AGGREGATE ->
          in.aggregateByKey(
                  new long[1], n, (sum, value) -> add(sum, hashOf(value)), (a, b) -> add(a, b[0]))
              .mapValues(sum -> sum[0]);
      default ->
          in.groupByKey(n)
              .mapValues(
                  group ->
                      StreamSupport.stream(group.spliterator(), false)
                          .mapToLong(RddJob::hashOf)
                          .sum());
    };
  }

  private static long[] add(long[] sum, long more) {
    sum[0] += more;
    return sum;
  }

  private Iterator<String> digest(
      Step last, int partition, Iterator<Tuple2<Long, Object>> records) {
    int direction =
        switch (last) {
          case SORT, SORT_WITHIN_PARTITIONS -> 1;
          case SORT_FALLING -> -1;
          default -> 0;
        };
    Digest digest = new Digest();
    long previous = 0;
    for (int read = 0; records.hasNext() && !(abandons && read == READ_BEFORE_ABANDONING); read++) {
      Tuple2<Long, Object> record = records.next();
      boolean outOfOrder = read > 0 && direction * Long.compare(previous, record._1()) > 0;
      previous = record._1();
      long content = abandons ? 0 : Digest.hash(previous, hashOf(record._2()));
      digest.add(
          Digest.hash(content, (placesByKey(last) ? 2L * partition : 0) + (outOfOrder ? 1 : 0)));
    }
    return List.of(digest.answer().toString()).iterator();
  }

  private static long hashOf(Object value) {
    if (value instanceof Document document) {
      return Digest.hash(document.body) + document.dictionary.ordinal();
    }
    if (value instanceof String text) {
      return Digest.hash(text.getBytes(ISO_8859_1));
    }
    return value instanceof byte[] bytes ? Digest.hash(bytes) : (Long) value;
  }
}
