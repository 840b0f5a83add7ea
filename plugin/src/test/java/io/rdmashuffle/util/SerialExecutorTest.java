package io.rdmashuffle.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SerialExecutorTest {
  private final ArrayDeque<Runnable> relief = new ArrayDeque<>();
  private final SerialExecutor serial = new SerialExecutor(relief::add);
  private int steps;

  @Test
  void aThreadRunsOneTurnOfAnEndlessChainAndLeavesTheRest() {
    serial.execute(this::stepForEver);
    assertThat(steps).isEqualTo(SerialExecutor.MAX_STEPS_IN_A_TURN);

    serial.execute(() -> {});
    assertThat(steps)
        .as("while the relief has not run")
        .isEqualTo(SerialExecutor.MAX_STEPS_IN_A_TURN);

    relief.remove().run();
    assertThat(steps).isEqualTo(2 * SerialExecutor.MAX_STEPS_IN_A_TURN - 1);
  }

  @Test
  void theStepsGoOnWhenNoThreadCanRelieveTheirs() {
    SerialExecutor alone =
        new SerialExecutor(
            turn -> {
              throw new OutOfMemoryError("unable to create native thread");
            });
    alone.execute(() -> IntStream.range(0, 1000).forEach(i -> alone.execute(() -> steps++)));
    assertThat(steps).isEqualTo(1000);
  }

  @Test
  void confinedStateRefusesACallFromOutside() {
    AsyncSemaphore confined = new AsyncSemaphore(serial, 1);
    assertThatThrownBy(() -> confined.pass(CompletableFuture::new))
        .isInstanceOf(AssertionError.class);

    serial.execute(() -> confined.pass(() -> CompletableFuture.completedFuture(steps++)));
    assertThat(steps).isOne();
  }

  private void stepForEver() {
    steps++;
    serial.execute(this::stepForEver);
  }
}
