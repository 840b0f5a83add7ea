package io.rdmashuffle.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No task, peer or name server keeps the others from their blocks. */
class FairnessTest extends WorldTest {
  private static final int DEFAULT_POOL_BYTES = 38 << 20;

  @BeforeEach
  void useDefaultSizes() {
    limits.poolBytes = DEFAULT_POOL_BYTES;
    limits.readAheadBytes = 48 << 20;
    limits.inMemoryBytes = 200 << 20;
    limits.regionBytes = 256 << 20;
  }

  /** An executor that takes all of a worker's cores believes that it has one. */
  @ParameterizedTest(name = "the executor expects {0} task(s)")
  @ValueSource(ints = {8, 1})
  void eightTasksEachGetTheirShareAndAlmostNothingIsCopied(int expectedTasks) {
    limits.taskSlots = expectedTasks;
    Output output = output(8, 256 << 10);
    for (int owner = 0; owner < 2; owner++) {
      ownerOf(Collections.nCopies(100, output).toArray(Output[]::new));
    }
    Reducer reducer = world.addReducer();
    List<Task> tasks = new ArrayList<>();
    boolean[] holding = {true};
    for (int partition = 0; partition < 8; partition++) {
      int own = partition;
      tasks.add(reducer.read(0, wanted -> wanted == own));
      tasks.get(own).holdsOn = () -> holding[0];
      world.clock.advance(Duration.ofMillis(expectedTasks == 8 ? 100 : 0));
    }
    world.clock.advance(Duration.ofSeconds(1));
    long share = DEFAULT_POOL_BYTES * 9L / 16 / 8;
    assertThat(reducer.counter("pool.usedBytes")).isBetween(8 * (share - (1 << 20)), 8 * share);

    holding[0] = false;
    world.finish(tasks);
    assertThat(tasks).allMatch(Task::gotEverything);
    assertThat(reducer.counter("bytes.copiedToHeap") + reducer.counter("bytes.overflowed"))
        .isLessThan(reducer.counter("bytes.direct") / 100);
  }

  @Test
  void blocksThatNoShareHoldsTakeNeitherHeapNorDisk() {
    limits.taskSlots = 8;
    ownerOf(output(4, 20 << 20));
    Reducer reducer = world.addReducer();
    assertThat(world.finish(reducer.readAll(0)).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.overflowed")).isEqualTo(80 << 20);
    assertThat(reducer.counter("bytes.copiedToHeap") + reducer.counter("bytes.spilled")).isZero();
  }

  @Test
  void tasksTakeTurnsWhenTheirBlocksExceedTheNativeMemory() {
    limits.overflowBytes = 50 << 20;
    ownerOf(output(1, 24 << 20));
    Reducer reducer = world.addReducer();
    List<Task> tasks = IntStream.range(0, 4).mapToObj(i -> reducer.readAll(0)).toList();
    tasks.forEach(task -> task.holdsOn = () -> true);
    world.clock.advance(Duration.ofSeconds(5));
    assertThat(reducer.counter("bytes.overflowed")).isEqualTo(48 << 20);

    tasks.forEach(task -> task.holdsOn = () -> false);
    world.finish(tasks);
    assertThat(tasks).allMatch(Task::gotEverything);
    assertThat(reducer.counter("bytes.spilled")).isZero();
  }

  @Test
  void thousandsOfUnfinishedReadersInOneTaskLeaveThePoolToOthers() {
    limits.taskSlots = 8;
    Owner owner = ownerOf(output(1, 200));
    owner.commit(1, 0, output(20, 256 << 10));
    Reducer reducer = world.addReducer();
    List<BlockSource> readers = new ArrayList<>();
    for (int i = 0; i < 8000; i++) {
      readers.add(
          reducer.fetcher.start(-1, 0, Map.of(owner.id, List.of(new BlockRef(0, 0, 0, 200)))));
      world.clock.advance(Duration.ofMillis(5));
    }
    long overflowed = reducer.counter("bytes.overflowed");

    assertThat(world.finish(reducer.readAll(1)).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.overflowed")).isEqualTo(overflowed);
    readers.forEach(BlockSource::close);
  }

  @ParameterizedTest(name = "the silent owner''s blocks have {0} KiB, and ours {1}")
  @CsvSource({"64, 64", "20000, 64", "20000, 20000", "64, 20000"})
  void aJobThatDoesNotNeedAStoppedOwnerTakesAtMostTwiceItsUsualTime(int silentKib, int ownKib) {
    limits.taskSlots = 4;
    Owner silent = world.addOwner();
    Owner healthy = world.addOwner();
    Output needsSilent = output(40_000 / silentKib, silentKib << 10);
    Output needsHealthy = output(40_000 / ownKib, ownKib << 10);
    silent.commit(0, 0, needsSilent);
    healthy.commit(1, 0, needsHealthy);
    healthy.commit(2, 0, needsHealthy);
    Reducer reducer = world.addReducer();
    world.finish(reducer.readAll(0));
    // Much longer than the drawn delays, so that the times compare round trips.
    world.faults.extraNanos = 10 * Clock.MILLIS;
    long usual = world.finish(reducer.readAll(1)).tookNanos();

    silent.devices.get(0).unplugged = true;
    List<Task> stuck = IntStream.range(0, 3).mapToObj(i -> reducer.readAll(0)).toList();
    world.clock.advance(Duration.ofMillis(100));
    // Another shuffle, so that the healthy owner's directory must be READ too.
    Task bystander = world.finish(reducer.readAll(2));

    assertThat(bystander.gotEverything()).isTrue();
    assertThat(stuck).noneMatch(Task::hasEnded);
    assertThat(bystander.tookNanos()).isLessThanOrEqualTo(2 * usual);
    stuck.forEach(Task::end);
  }

  @Test
  void aNameThatIsSlowToResolveHoldsUpOnlyItsOwnPeer() {
    ownerOf(output(2, 100));
    world.addOwner().commit(1, 0, output(2, 100));
    Reducer reducer = world.addReducer();
    reducer.resolveNanos = 3 * Clock.SECONDS;
    Task slow = reducer.readAll(0);
    world.clock.advance(Duration.ofMillis(100));
    assertThat(reducer.devices.get(0).connects).as("before the resolver has run").isZero();

    reducer.resolveNanos = 0;
    assertThat(world.finish(reducer.readAll(1)).gotEverything()).isTrue();
    assertThat(slow.hasEnded()).isFalse();
    assertThat(world.finish(slow).gotEverything()).isTrue();
  }
}
