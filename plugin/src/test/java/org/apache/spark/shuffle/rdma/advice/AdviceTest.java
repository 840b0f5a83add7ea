package org.apache.spark.shuffle.rdma.advice;

import static io.rdmashuffle.util.Units.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.live.SimulatedApplication;
import org.apache.spark.shuffle.rdma.settings.ReducerBounds;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Three executors have run well, and one has read 1 GiB in 1,024 blocks, until a test spoils it.
 */
class AdviceTest {
  private static final long GIB = 1 << 30;

  private final SimulatedApplication application = new SimulatedApplication(100);

  AdviceTest() {
    application.submit(7, 0, "", 3);
    application.read("0", 7, 0, Map.of("bytes.direct", GIB, "blocks.direct", 1024L));
    for (String executor : List.of("0", "1", "2")) {
      application.set(executor, Counter.POOL_BYTES, 16 * MIB);
      application.set(executor, Counter.PINNED_BUDGET, 400 * MIB);
      application.set(executor, Counter.OUTPUT_BYTES_PEAK, 300 * MIB);
      application.set(executor, Counter.OUTPUTS_REGISTERED, 100);
      application.set(executor, Counter.CONNECTS, 2);
      application.set(executor, Counter.READS, 1000);
    }
    application.set("0", Counter.BYTES_VERBS, GIB);
  }

  static Stream<String> countersOfTheTable() throws IOException {
    String page = Files.readString(Project.path("docs/tuning.md"));
    return page.substring(page.indexOf("## What to change"))
        .lines()
        .filter(line -> line.startsWith("| `"))
        .flatMap(row -> Pattern.compile("`(.+?)`").matcher(row.split("\\|", -1)[1]).results())
        .map(found -> found.group(1));
  }

  @ParameterizedTest
  @MethodSource("countersOfTheTable")
  void eachRowOfTheManualBecomesAdviceThatTheSettingsAccept(String counter) {
    assertThat(advice()).isEmpty();
    application.set("0", Counter.named(counter), 1000 * GIB);
    assertThat(advice()).extracting(Advice::counter).containsExactly(counter);

    Advice advice = advice().get(0);
    SparkConf conf = new SparkConf(false);
    advice.settings().forEach(conf::set);
    Settings.validate(conf);
    advice
        .settings()
        .forEach((key, value) -> assertThat(advice.text()).contains(key + "=" + value));
  }

  @ParameterizedTest
  @CsvSource({
    "BYTES_STAGED, 100000000",
    "BYTES_OVERFLOWED, 100000000",
    "POOL_WAITS, 300",
    "RETRIES, 10",
    "FALLBACKS_UNSUPPORTED, 1000"
  })
  void aLittleIsNoReasonForAdvice(Counter counter, long value) {
    application.set("0", counter, value);
    assertThat(advice()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "OUTPUTS_OVER_REGIONS, 1616, maxRegions=22502",
    "OUTPUTS_OVER_REGIONS, 100000, maxRegions=32768",
    "OUTPUTS_OVER_DIRECTORY, 50, directoryBytes=408m",
    "BYTES_OVERFLOWED, 500000000, bufferPoolBytes=43m",
    "UNPINNED_BYTES, 104857600, spark.executor.memory by 100m",
    "FALLBACKS_UNREACHABLE, 3, Run the doctor",
    "FALLBACKS_OWNER_ENDED, 3, shuffleTracking.enabled=true",
    "FALLBACKS_OWNER_ENDED, 3, run the host service on every host",
    "FALLBACKS_SLOW, 3, host (executor 0)",
    "RETRIES, 11, trafficClass"
  })
  void namesTheValue(Counter counter, long value, String words) {
    application.set("0", counter, value);
    assertThat(advice()).singleElement().extracting(Advice::text).asString().contains(words);
  }

  @Test
  void aQuarterStagedNamesTheBudgetAndTheOverhead() {
    application.set("0", Counter.BYTES_STAGED, GIB / 3);
    application.set("1", Counter.OUTPUT_BYTES_PEAK, 1000 * MIB);
    assertThat(advice().get(0).text()).startsWith("Many shuffle bytes were staged");
    assertThat(advice().get(0).settings())
        .isEqualTo(
            Map.of(
                "spark.shuffle.rdma.maxPinnedBytes", "1100m",
                "spark.executor.memoryOverhead", "2923m"));
  }

  @Test
  void aHostServiceIsAdvisedOnYarnUnlessThereIsOne() {
    application.set("0", Counter.BYTES_STAGED, GIB / 3);
    application.set("1", Counter.OUTPUT_BYTES_PEAK, 1000 * MIB);
    assertThat(advice().get(0).text()).contains("Or run the host service");
    application.set("1", Counter.OUTPUTS_TOLD, 1);
    assertThat(advice().get(0).text())
        .contains("No host service pinned them")
        .doesNotContain("Or run the host service");
  }

  @Test
  void aClassThatIsSetIsNotNamed() {
    application.reducerBounds = new ReducerBounds(8, 200 * MIB, 1024, 300_000, 106);
    application.set("0", Counter.RETRIES, 50);

    assertThat(advice().get(0).text()).contains("doctor").doesNotContain("trafficClass");
  }

  @Test
  void aScaleDownBlamesNoLink() {
    application.set("0", Counter.RETRIES, 500);
    application.set("0", Counter.FALLBACKS_OWNER_ENDED, 500);
    application.release("1");

    assertThat(advice()).extracting(Advice::counter).containsExactly("fallbacks.ownerEnded");
  }

  @Test
  void theServiceIsNotQuestionedWhereItSavedALostExecutorsOutputs() {
    application.set("0", Counter.FALLBACKS_OWNER_ENDED, 500);

    assertThat(
            Advice.on(
                new SparkConf(false).set("spark.shuffle.service.enabled", "true"),
                application.figures()))
        .isEmpty();
  }

  @Test
  void theBudgetAlsoHoldsWhatAnotherExecutorHadPinned() {
    application.set("0", Counter.BYTES_STAGED, GIB);
    application.set("1", Counter.STAGING_SERVED_BYTES, GIB);
    application.set("1", Counter.OUTPUT_BYTES_PEAK, 500 * MIB);
    application.set("2", Counter.OUTPUT_BYTES_PEAK, 1000 * MIB);

    assertThat(advice().get(0).settings()).containsEntry(Settings.MAX_PINNED_BYTES.key(), "1100m");
  }

  @Test
  void retriesAfterAnEvictionAreRoutine() {
    application.set("0", Counter.RETRIES, 500);
    application.set("1", Counter.EVICTIONS, 1);
    assertThat(advice()).isEmpty();
  }

  private List<Advice> advice() {
    return Advice.on(
        new SparkConf(false)
            .set("spark.shuffle.service.enabled", "true")
            .set("spark.dynamicAllocation.enabled", "true"),
        application.figures());
  }
}
