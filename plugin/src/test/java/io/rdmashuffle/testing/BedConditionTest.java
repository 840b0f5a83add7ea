package io.rdmashuffle.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BedConditionTest {
  @Test
  void skipsWithTheReasonUnlessRequired() {
    assertThat(BedCondition.decide(true, true, "no port").isDisabled()).isFalse();
    assertThat(BedCondition.decide(false, false, "no port").isDisabled()).isTrue();
    assertThat(BedCondition.decide(false, false, "no port").getReason()).contains("no port");
    assertThatIllegalStateException()
        .isThrownBy(() -> BedCondition.decide(false, true, "no port"))
        .withMessageContainingAll("no port", BedCondition.REQUIRE_PROPERTY);
  }

  @Test
  void countsOnlyActivePorts(@TempDir Path devices) throws IOException {
    assertThat(BedCondition.hasActivePort(devices.resolve("absent").toFile())).isFalse();
    Path state = Files.createDirectories(devices.resolve("mlx5_0/ports/2")).resolve("state");
    Files.writeString(state, "1: DOWN\n");
    assertThat(BedCondition.hasActivePort(devices.toFile())).isFalse();
    Files.writeString(state, "4: ACTIVE\n");
    assertThat(BedCondition.hasActivePort(devices.toFile())).isTrue();
  }
}
