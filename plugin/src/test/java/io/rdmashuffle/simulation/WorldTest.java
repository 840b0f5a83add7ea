package io.rdmashuffle.simulation;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a world without faults, and checks it for leaks afterwards. */
abstract class WorldTest {
  @TempDir Path directory;
  World world;
  Limits limits;

  @BeforeEach
  void makeWorld() {
    world = new World(1, directory);
    limits = world.limits;
  }

  @AfterEach
  void checkWorld() {
    world.close();
  }

  Output output(int partitions, int blockBytes) {
    return Output.even(directory, world.random.nextLong(), partitions, blockBytes);
  }

  /** A new owner of these outputs of shuffle 0. */
  Owner ownerOf(Output... outputs) {
    Owner owner = world.addOwner();
    for (int map = 0; map < outputs.length; map++) {
      owner.commit(0, map, outputs[map]);
    }
    return owner;
  }
}
