package io.rdmashuffle.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

class WorkloadsTest extends LocalSpark {
  @ParameterizedTest
  @CsvSource({
    "tiny:rows=1000, 1000",
    "bulk:mib=2, 64",
    "blobs:mib=2, 512",
    "big-maps:rows=1000, 1000",
    "sort:size=0.001, 1000",
    "terasort:records=1000, 1000",
    "wide:rows=1000, 1000",
    "join:rows=1000, 1000"
  })
  void answerDependsOnTheDataAlone(String spec, long rows) {
    Answer answer = Workloads.parse(spec + ":maps=3:reducers=5").run(spark);

    assertThat(answer.rows()).isEqualTo(rows);
    assertThat(Workloads.parse(spec + ":maps=2:reducers=1").run(spark)).isEqualTo(answer);
    assertThat(Answer.parse(answer.toString())).isEqualTo(answer);
  }

  @Test
  void eachMapOfACombiningJobHasHalfOfTheKeysTwice() {
    String size = ":pairs=8000:maps=8";
    Answer sums = Workloads.parse("reduce" + size).run(spark);

    assertThat(sums.rows()).isEqualTo(1000);
    assertThat(Workloads.parse("group" + size).run(spark)).isEqualTo(sums);
    assertThat(Workloads.parse("words" + size).run(spark).rows()).isEqualTo(1000);
    assertThat(Workloads.parse("reduce:pairs=1000:maps=1").run(spark).rows()).isEqualTo(500);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sql200",
        "wide",
        "join",
        "bulk",
        "terasort",
        "words",
        "pagerank",
        "tpch:queries=3"
      })
  void floorRunsTasksAndShufflesNothing(String name) throws Exception {
    StageTotals totals = StageTotals.attachTo(spark.sparkContext());
    int shuffleId = spark.sparkContext().newShuffleId();

    Workloads.parse(name + ":size=0.002").runFloor(spark);

    assertThat(totals.take().taskCpuNanos()).isPositive();
    assertThat(spark.sparkContext().newShuffleId()).isEqualTo(shuffleId + 1);
    spark.sparkContext().removeSparkListener(totals);
  }

  @Test
  void joinSortsAndMergesHoweverSmall() {
    assertThat(new MergeJoin(100, 2, 3).joined(spark).queryExecution().executedPlan().toString())
        .contains("SortMergeJoin");
  }

  @Test
  void parquetTablesAreWrittenOnceAndHoldTheGeneratedRows(@TempDir Path data) {
    spark.conf().set(TpchParquet.DIRECTORY, data.toString());
    TpchTables generated = new TpchTables(0.001, 2, 1);
    Answer expected = Digest.ofRows(generated.table(spark, "orders"));

    String[] files = new TpchParquet(generated).table(spark, "orders").inputFiles();

    assertThat(Digest.ofRows(spark.read().parquet(files))).isEqualTo(expected);
    assertThat(new TpchParquet(generated).table(spark, "orders").inputFiles())
        .containsExactlyInAnyOrder(files);
  }

  @Test
  void digestNoticesLostDoubledAndChangedRows() {
    assertThat(digest(3, 1, 2)).isEqualTo(digest(1, 2, 3));
    assertThat(
            List.of(
                digest(1, 2, 3),
                digest(1, 2),
                digest(1, 2, 3, 3, 3),
                digest(1, 2, 4),
                digest(2, 2, 2)))
        .extracting(Answer::hash)
        .doesNotHaveDuplicates();
    assertThat(digest(Digest.hash(1, 10), Digest.hash(2, 20)))
        .isNotEqualTo(digest(Digest.hash(1, 20), Digest.hash(2, 10)));
  }

  @Test
  void sortRefusesWrongOrderWithinAndBetweenPartitions() {
    RecordSort.KeyRanges halves = new RecordSort.KeyRanges(2);
    Tuple2<byte[], byte[]> low = new Tuple2<>(new byte[] {1, 0, 0}, new byte[0]);
    Tuple2<byte[], byte[]> middle = new Tuple2<>(new byte[] {2, 0, 0}, new byte[0]);

    assertThat(RecordSort.check(halves, 0, List.of(low, middle).iterator()).next())
        .startsWith("2/");
    assertThatIllegalStateException()
        .isThrownBy(() -> RecordSort.check(halves, 0, List.of(middle, low).iterator()));
    assertThatIllegalStateException()
        .isThrownBy(() -> RecordSort.check(halves, 1, List.of(low, middle).iterator()));
  }

  @Test
  void pageRankEqualsALoopOverArrays() {
    int pages = 200;
    long[] ranks = new long[pages];
    Arrays.fill(ranks, PageRank.ONE);
    for (int iteration = 0; iteration < 2; iteration++) {
      long[] next = new long[pages];
      Arrays.fill(next, PageRank.ONE * 15 / 100);
      for (int page = 0; page < pages; page++) {
        long[] targets = PageRank.linksOf(page, pages);
        for (long target : targets) {
          next[(int) target] += ranks[page] * 85 / 100 / targets.length;
        }
      }
      ranks = next;
    }
    long[] last = ranks;

    assertThat(new PageRank(pages, 2, 3).run(spark))
        .isEqualTo(
            digest(LongStream.range(0, pages).map(p -> Digest.hash(p, last[(int) p])).toArray()));
  }

  @Test
  void oneExecutorCanReadAWholeShuffle() {
    Bulk.Shuffle shuffle = new Bulk(1, 32 << 10, 2, 3).write(spark);
    Answer answer = shuffle.readEverywhere();
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());

    assertThat(Executors.onEach(context, shuffle::readInThisTask).values()).containsExactly(answer);
  }

  @Test
  void localModeHasOneExecutorAndStockSparkNoCounters() {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());

    assertThat(Executors.onEach(context, () -> 7)).isEqualTo(Map.of("driver", 7));
    assertThat(Executors.counters(context)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "huge, choose from tiny",
    "tiny:row=5, it takes [size",
    "tiny:maps=0, above zero",
    "sort:records=many, must be a number",
    "tpch:queries=3+23, 1 to 22"
  })
  void wrongTextSaysWhatIsAllowed(String spec, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Workloads.parse(spec))
        .withMessageContaining(message);
  }

  private static Answer digest(long... rows) {
    Digest digest = new Digest();
    Arrays.stream(rows).forEach(digest::add);
    return digest.answer();
  }
}
