package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OptionsTest {
  @ParameterizedTest
  @CsvSource({
    "fastest, 'choose from [read, owner-cpu'",
    "--variant quick --workload tiny, 'choose from [stock'",
    "--variant tcp, go together",
    "headline --variant tcp --workload tiny, either suites or",
    "--variant tcp --workload tiny:maps=0, above zero",
    "headline --only huge, no row",
    "--pairs 0, at least 1",
    "--least -1, at least 0",
    "--executors 1, no block is remote",
    "--depth 3, even"
  })
  void wrongOptionsAreRefusedBeforeAnythingStarts(String line, String message) {
    assertThatRuntimeException().isThrownBy(() -> parse(line)).withMessageContaining(message);
  }

  @Test
  void helpListsEverySuite() {
    String help = new Options().commandLine().getUsageMessage();

    assertThat(Suite.values()).allSatisfy(suite -> assertThat(help).contains("\n  " + suite + " "));
  }

  @Test
  void variantsAreComparedWithTheFirst() {
    List<Comparison> rows = parse("--variant stock,tcp --workload bulk").comparisons();

    assertThat(rows).extracting(Comparison::measure).containsExactly("bulk reduce", "bulk job");
    assertThat(rows.get(0).trials())
        .extracting(Trial::label)
        .containsExactly("stock, no bypass", "stock-defaults", "tcp");
  }

  @Test
  void sidesGetEqualResourcesAndOnlyOursThePlugin() {
    Applications applications =
        new Applications(
            parse("headline --master spark://example:7077 --memory 2048 --cores 3 --conf a=b"),
            Conditions.ENCRYPTED);
    List<String> stock = applications.command(Variant.STOCK);
    List<String> ours = applications.command(Variant.TCP_STAGED);

    String[] shared = {
      "spark://example:7077",
      "spark.executor.memory=2048m",
      "spark.cores.max=6",
      "a=b",
      "spark.io.encryption.enabled=true"
    };
    assertThat(stock).contains(shared).noneMatch(word -> word.matches(".*(rdma\\.|ClassPath).*"));
    assertThat(ours)
        .contains(shared)
        .contains(
            "spark.shuffle.rdma.maxPinnedBytes=0", "spark.shuffle.rdma.fallback.enabled=false");
  }

  @ParameterizedTest
  @CsvSource({
    "VERBS, 9, 0, 0, true",
    "VERBS, 9, 1, 0, false",
    "VERBS, 0, 0, 0, false",
    "TCP, 9, 9, 0, true",
    "TCP, 9, 0, 1, false",
    "TCP_DIRECT, 9, 0, 0, true",
    "TCP_DIRECT, 9, 1, 0, false",
    "TCP_STAGED, 0, 9, 0, true",
    "TCP_STAGED, 1, 9, 0, false",
    "FALLBACK, 0, 0, 9, true",
    "FALLBACK, 1, 0, 9, false"
  })
  void runCountsOnlyOnItsVariantsPath(
      Variant variant, long direct, long staged, long fallback, boolean counts) {
    Map<String, Long> counters =
        Map.of("bytes.direct", direct, "bytes.staged", staged, "bytes.fallback", fallback);

    assertThat(variant.wrongPath(new Sample("", Map.of(), counters)).isEmpty()).isEqualTo(counts);
  }

  private static Options parse(String line) {
    Options options = new Options();
    options.commandLine().parseArgs(line.split(" "));
    options.validate();
    return options;
  }
}
