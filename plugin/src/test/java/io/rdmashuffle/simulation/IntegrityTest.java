package io.rdmashuffle.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark's checksums, on both paths: with a pin budget and with none. */
class IntegrityTest extends WorldTest {
  @BeforeEach
  void checkChecksums() {
    limits.checksums = true;
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1 << 20})
  void aMismatchThatRepeatsIsDamageAndNeverHandedBack(long budget) {
    limits.pinnedBytes = budget;
    ownerOf(output(3, 100).damagedIn(1));
    Reducer reducer = world.addReducer();
    Task task = world.finish(reducer.readAll(0));
    assertThat(task.handedBack).isEmpty();
    assertThat(task.damaged).hasSize(1);
    assertThat(task.damaged.get(0).blocks().get(0).partition()).isEqualTo(1);
    assertThat(task.damaged.get(0).message()).contains("partition 1 of map 0", "twice");
    assertThat(reducer.counter("checksumMismatches")).isEqualTo(2);
  }

  @Test
  void aMismatchThatCannotBeReadAgainIsDamageToo() {
    Owner owner = ownerOf(output(1, 100).damagedIn(0));
    Reducer reducer = world.addReducer();
    Task task = reducer.readAll(0);
    world.clock.runUntil(() -> reducer.counter("checksumMismatches") == 1, Duration.ofSeconds(1));
    owner.devices.get(0).unplugged = true;
    world.finish(task);
    assertThat(task.handedBack).isEmpty();
    assertThat(task.damaged).hasSize(1);
  }

  @Test
  void aMismatchOnTheWireIsReadAgain() {
    ownerOf(output(1, 100));
    Reducer reducer = world.addReducer();
    world.finish(reducer.readAll(0));
    world.faults.flipped = 1;
    Task task = reducer.readAll(0);
    world.clock.runUntil(() -> reducer.counter("checksumMismatches") == 1, Duration.ofSeconds(1));
    world.faults.flipped = 0;
    assertThat(world.finish(task).gotEverything()).isTrue();
    assertThat(reducer.counter("checksumMismatches")).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1 << 20})
  void blocksWithoutChecksumsCountAsUnchecked(long budget) {
    limits.pinnedBytes = budget;
    ownerOf(output(3, 100), output(3, 100).withoutChecksums(), output(3, 100));
    Reducer reducer = world.addReducer();
    assertThat(world.finish(reducer.readAll(0)).gotEverything()).isTrue();
    assertThat(reducer.counter("blocks.checked")).isEqualTo(6);
    assertThat(reducer.counter("blocks.unchecked")).isEqualTo(3);
  }
}
