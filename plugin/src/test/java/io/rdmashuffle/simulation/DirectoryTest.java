package io.rdmashuffle.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** READs of directories that have several tiles, or that change meanwhile. */
class DirectoryTest extends WorldTest {
  /** So many that the first tile has one column, and 400 maps take nine tiles. */
  private static final int PARTITIONS = 2_000;

  @Test
  void aLaterTaskLocatesItsBlocksInAllTilesWithOneChainOrNone() {
    ownerOfMaps(400, map -> map);
    Reducer reducer = world.addReducer();
    Device device = reducer.devices.get(0);
    world.finish(reducer.read(0, partition -> partition == 0));
    long bands = reducer.counter("reads.directory");
    int chains = device.readChains;

    assertThat(world.finish(reducer.read(0, partition -> partition == 1_998)).gotEverything())
        .isTrue();
    assertThat(reducer.counter("reads.directory") - bands).isEqualTo(9);
    assertThat(device.readChains - chains).as("of bands, and of blocks").isEqualTo(2);

    assertThat(world.finish(reducer.read(0, partition -> partition == 1_999)).gotEverything())
        .isTrue();
    assertThat(device.readChains - chains).as("its neighbour's bands serve it").isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 1_024, 1L << 32, Long.MAX_VALUE / 700})
  void mapIdsOfAnySpacingAreFoundWhenTheBandsFillSeveralChains(long spacing) {
    ownerOfMaps(700, map -> map * spacing);
    Reducer reducer = world.addReducer();

    Task task = world.finish(reducer.read(0, first -> first % 501 == 0, 3));

    assertThat(task.gotEverything()).isTrue();
    assertThat(reducer.counter("blocks.direct")).isEqualTo(4 * 700);
    assertThat(reducer.counter("retries")).isZero();
  }

  /** The world checks every byte. Only a link that keeps breaking may have blocks handed back. */
  @ParameterizedTest(name = "{0} of the operations break")
  @ValueSource(doubles = {0, 0.01})
  void tasksThatShareChainsGetTheirBytesThoughChainsTearAndTilesAreAdded(double broken) {
    limits.rails = 2;
    Owner owner = ownerOfMaps(60, map -> map);
    Reducer reducer = world.addReducer();
    Output late = output(PARTITIONS, 3);
    world.faults.torn = 0.1;
    world.faults.broken = broken;
    List<Task> tasks = new ArrayList<>();
    for (int round = 0; round < 200; round++) {
      int own = round * 37 % PARTITIONS;
      tasks.add(reducer.read(0, partition -> partition == own));
      tasks.add(reducer.read(0, partition -> partition == own || partition == own + 100));
      world.clock.advance(Duration.ofNanos(world.random.nextLong(2 * Clock.MILLIS)));
      owner.commit(0, 60 + round, late);
      world.finish(tasks);
    }
    assertThat(tasks)
        .allMatch(task -> task.gotEverything() || (broken > 0 && task.damaged.isEmpty()));
    assertThat(reducer.counter("retries")).isPositive();
    assertThat(reducer.counter("blocks.direct")).isPositive();
  }

  /** Commits at random moments, until a READ of a tile sees only some of an output's parts. */
  @Test
  void aReadThatRacesACommitCostsOnlyARetry() {
    limits.regionBytes = limits.pageBytes;
    Output ofFourParts = output(4, limits.pageBytes);
    Owner owner = world.addOwner();
    Reducer reducer = world.addReducer();
    for (int shuffle = 0; shuffle < 20_000 && reducer.counter("retries") == 0; shuffle++) {
      owner.commit(shuffle, 0, ofFourParts);
      Task early = reducer.readAll(shuffle);
      world.clock.advance(Duration.ofNanos(world.random.nextLong(5 * world.delay() + 1)));
      owner.commit(shuffle, 1, ofFourParts);
      List<Task> tasks = List.of(early, reducer.readAll(shuffle));
      world.finish(tasks);
      assertThat(tasks).allMatch(Task::gotEverything);
      owner.remove(shuffle);
    }
    assertThat(world.directoryReadRaced).isTrue();
    assertThat(reducer.counter("retries")).isPositive();
  }

  private Owner ownerOfMaps(int maps, IntToLongFunction mapIds) {
    List<Output> outputs =
        IntStream.of(1, 2, 3, 4, 5).mapToObj(n -> output(PARTITIONS, n)).toList();
    Owner owner = world.addOwner();
    for (int map = 0; map < maps; map++) {
      owner.commit(0, mapIds.applyAsLong(map), outputs.get(map % outputs.size()));
    }
    return owner;
  }
}
