package io.rdmashuffle.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ChildTest {
  /** Prints its pid and its arguments. */
  static final class Echo {
    public static void main(String[] arguments) {
      System.out.println("pid " + ProcessHandle.current().pid());
      System.out.println("arguments " + String.join("|", arguments));
    }
  }

  @Test
  void runsAMainClass() {
    try (Child child = Child.startJava(Echo.class, "a b", "$c")) {
      assertThat(child.awaitLine("pid")).isEqualTo(Long.toString(child.pid()));
      assertThat(child.awaitLine("arguments")).isEqualTo("a b|$c");
      assertThat(child.awaitExit()).isZero();
    }
  }

  @Test
  void aFailureShowsStatusAndBothStreams() {
    try (Child child = Child.start("sh", "-c", "echo $((6 * 7)); echo $((7 * 8)) >&2; exit 3")) {
      assertThatThrownBy(child::awaitSuccess).hasMessageContainingAll("status 3", "42\n56");
      assertThatThrownBy(() -> child.awaitLine("ready")).hasMessageContaining("ended without");
    }
  }

  @Test
  void waitsEndAtTheDeadlineAndClosingKillsAStoppedProcess() {
    Child child = Child.start("sleep", "600").withDeadline(Duration.ofMillis(50));
    try (child) {
      child.signal("STOP");
      assertThatThrownBy(child::awaitExit).hasMessageContaining("did not end");
      assertThatThrownBy(() -> child.awaitLine("ready")).hasMessageContaining("did not print");
    }
    assertThat(ProcessHandle.of(child.pid())).isEmpty();
  }
}
