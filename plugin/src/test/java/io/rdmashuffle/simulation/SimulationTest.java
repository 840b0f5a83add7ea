package io.rdmashuffle.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the real owner and reducer through one {@link Scenario} for each seed. */
class SimulationTest {
  static final List<String> REDUCER_EVENTS =
      List.of(
          "blocks.direct",
          "blocks.staged",
          "bytes.paged",
          "bytes.service",
          "retries",
          "pool.waits",
          "bytes.overflowed",
          "bytes.spilled",
          "checksumMismatches");
  static final List<String> OWNER_EVENTS =
      List.of(
          "evictions",
          "staging.expiredLeases",
          "unpinned.bytes",
          "outputs.paged",
          "outputs.unregistered",
          "outputs.overRegions",
          "outputs.overDirectory",
          "outputs.refused");

  private static final String SEED = "rdmashuffle.test.seed";

  private static Scenario.Corpus corpus;

  @BeforeAll
  static void writeCorpus(@TempDir Path directory) {
    corpus = Scenario.Corpus.write(directory);
  }

  @Test
  void aThousandSeeds() throws IOException {
    Long only = Long.getLong(SEED);
    if (only == null) {
      runAll(0, 1_000);
    } else {
      run(only, new HashMap<>());
      assertThat(World.filesHeldIn(corpus.directory())).as("files left open").isZero();
    }
  }

  @Test
  @Tag(Tags.FULL)
  @Timeout(value = 2, unit = TimeUnit.HOURS)
  void manySeeds() throws IOException {
    runAll(
        Integer.getInteger("rdmashuffle.test.firstSeed", 0),
        Integer.getInteger("rdmashuffle.test.seeds", 100_000));
  }

  /** Each takes over half an hour of virtual time, and makes progress throughout. */
  @ParameterizedTest
  @ValueSource(longs = {189_551, 235_995})
  void aSlowSeedIsNoHang(long seed) {
    Map<String, Long> tally = new HashMap<>();
    run(seed, tally);
    assertThat(tally.get("retries")).isGreaterThan(100);
  }

  @Test
  void aTaskThatStandsStillIsAHang() {
    World world = new World(0, corpus.directory());
    world.addOwner().commit(0, 0, corpus.sound().get(0));
    Task task = world.addReducer().readAll(0);
    task.holdsOn = () -> true;

    assertThatThrownBy(() -> world.finish(task)).hasMessageEndingWith("a fetch hangs");

    task.end();
    world.reducers.forEach(Reducer::stop);
    world.owners.values().forEach(Owner::stop);
    world.clock.drain();
  }

  @Test
  void aSeedRepeatsItself() {
    for (long seed = 0; seed < 50; seed++) {
      Map<String, Long> first = new HashMap<>();
      Map<String, Long> second = new HashMap<>();
      assertThat(run(seed, first)).as("seed " + seed).isEqualTo(run(seed, second));
      assertThat(first).as("seed " + seed).isEqualTo(second);
    }
  }

  private static void runAll(int first, int seeds) throws IOException {
    Map<String, Long> tally = new TreeMap<>();
    for (long seed = first; seed < first + seeds; seed++) {
      run(seed, tally);
      if (seed % 100 == 99) {
        assertThat(World.filesHeldIn(corpus.directory()))
            .as("files left open by seeds %s to %s", seed - 99, seed)
            .isZero();
      }
      if (seed % 10_000 == 9_999) {
        System.out.println("Seeds " + first + " to " + seed + " have passed");
      }
    }
    System.out.println(seeds + " seeds: " + tally);
    // Seeds that never reach a path would pass too.
    assertThat(tally).allSatisfy((event, count) -> assertThat(count).as(event).isGreaterThan(10));
  }

  private static long run(long seed, Map<String, Long> tally) {
    try {
      return new Scenario(seed, corpus).run(tally);
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(
          "Seed %s failed. %s%nReplay it with: it/junit -D%s=%s SimulationTest#aThousandSeeds"
              .formatted(seed, e.getMessage(), SEED, seed),
          e);
    }
  }
}
