package io.rdmashuffle.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DemoTest {
  @ParameterizedTest
  @CsvSource({"9, 0, 9, 9, 0", "0, 0, 0, 0, 1", "8, 0, 8, 9, 1", "9, 1, 9, 9, 1", "9, 0, 0, 9, 1"})
  void passesOnlyIfEveryRemoteByteWasDirectOnItsTransport(
      long direct, long fallback, long verbs, long remote, int faults) {
    Map<String, Long> counters =
        Map.of("bytes.direct", direct, "bytes.fallback", fallback, "bytes.verbs", verbs);

    assertThat(Demo.pathFaults(counters, remote, "verbs")).hasSize(faults);
  }
}
