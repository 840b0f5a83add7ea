package io.rdmashuffle.it.generator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class TrialTest {
  private static final Outcome CHEAP = passed("7/a", 10);
  private static final Outcome DEAR = passed("7/a", 1000);
  private static final Outcome FAILED = Outcome.failure("no space");

  @Test
  void oneWrongAnswerIsEnough() {
    assertThat(verdict(List.of(CHEAP), List.of(passed("7/b", 10))).findings())
        .containsExactly("the answer is 7/b, and stock Spark's is 7/a");
  }

  @Test
  void oneFailureCountsUnlessStockSparkFailsToo() {
    assertThat(verdict(List.of(CHEAP, CHEAP, CHEAP), List.of(FAILED, CHEAP, CHEAP)).findings())
        .containsExactly("it failed 1 of 3 times: no space");
    assertThat(verdict(List.of(CHEAP, FAILED), List.of(FAILED, FAILED)))
        .isEqualTo(new Trial.Verdict(true, List.of(), "no space"));
  }

  @Test
  void aCostCountsOnlyIfEveryRunShowsIt() {
    assertThat(verdict(List.of(CHEAP, CHEAP, CHEAP), List.of(DEAR, DEAR, DEAR)).findings())
        .singleElement()
        .asString()
        .startsWith("THREADS_STARTED");
    assertThat(verdict(List.of(CHEAP, CHEAP), List.of(DEAR, CHEAP)).findings()).isEmpty();
    assertThat(verdict(List.of(CHEAP, DEAR), List.of(DEAR, DEAR)).findings()).isEmpty();
  }

  @Test
  void residentMemoryCountsOnlyIfNewJvmsShowItToo() {
    assertThat(residentFindings(2000, 1000)).isEmpty();
    assertThat(residentFindings(2000, 2000))
        .singleElement()
        .asString()
        .startsWith("PEAK_RESIDENT_BYTES");
  }

  /** Against 1,000 MiB on stock Spark. */
  private static List<String> residentFindings(long usedJvmMiB, long newJvmMiB) {
    AtomicLong mebibytes = new AtomicLong(usedJvmMiB);
    return Trial.of(
            Job.of(0),
            job -> resident(1000),
            job -> resident(mebibytes.get()),
            () -> mebibytes.set(newJvmMiB))
        .findings();
  }

  private static Outcome resident(long mebibytes) {
    return new Outcome(true, "7/a", Map.of(Cost.PEAK_RESIDENT_BYTES, mebibytes << 20), Map.of());
  }

  @Test
  void aSeedAlwaysDrawsTheSameJobAndNeighboursShareASite() {
    assertThat(Job.of(41)).isEqualTo(Job.of(41)).isNotEqualTo(Job.of(42));
    assertThat(Job.of(41).site()).isEqualTo(Job.of(42).site());
  }

  private static Trial.Verdict verdict(List<Outcome> stock, List<Outcome> ours) {
    Iterator<Outcome> theirs = stock.iterator();
    Iterator<Outcome> mine = ours.iterator();
    return Trial.of(Job.of(0), job -> theirs.next(), job -> mine.next(), () -> {});
  }

  private static Outcome passed(String answer, long threads) {
    return new Outcome(true, answer, Map.of(Cost.THREADS_STARTED, threads), Map.of());
  }
}
