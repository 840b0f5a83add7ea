package io.rdmashuffle.serve;

import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.util.Counters;
import io.rdmashuffle.util.DescriptorCache;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Registers map outputs with the devices, within the budgets, and has them listed. It holds no lock
 * while it calls a device. Thread-safe.
 */
final class OutputRegistry {
  /** Another commit can fill a new tile before ours is listed in it. Then the output is staged. */
  private static final int MAX_TILE_ATTEMPTS = 64;

  private final Endpoint endpoint;
  private final DescriptorCache descriptors;
  private final int regionBytes;
  private final Region root;
  private final RegistrationBudget budget;
  private final UnlistedRegions unlisted;
  private final ListedShuffles shuffles;

  OutputRegistry(
      Endpoint endpoint, ServeOptions options, DescriptorCache descriptors, Counters counters)
      throws IOException {
    DirectoryLayout layout = new DirectoryLayout(endpoint.keyCount());
    this.endpoint = endpoint;
    this.descriptors = descriptors;
    this.regionBytes = options.regionBytes();
    this.root = endpoint.allocate(layout.rootBytes(), Access.REMOTE_READ);
    this.budget = new RegistrationBudget(options, endpoint.pinningDevices(), counters);
    this.unlisted = new UnlistedRegions(budget);
    this.shuffles =
        new ListedShuffles(layout, root.buffer(), unlisted, endpoint.scheduler(), counters);
  }

  RemoteRegion root() {
    return root.remote();
  }

  /** Returns false if the output does not fit. */
  boolean register(int shuffleId, long mapId, MapOutput output, int stageId) throws IOException {
    Commit commit = new Commit(shuffleId, mapId, output, stageId);
    try {
      return commit.pin() && commit.list();
    } finally {
      commit.finish();
    }
  }

  void noteRead(int shuffleId, int stageId) {
    shuffles.noteRead(shuffleId, stageId);
  }

  /** Returns when no region of an earlier output with this id can be READ. */
  void retire(int shuffleId, long mapId) {
    shuffles.retire(shuffleId, mapId);
    unlisted.releaseAllOf(shuffleId, mapId);
  }

  void remove(int shuffleId) {
    List<ChargedRegion> toRelease = new ArrayList<>();
    shuffles.remove(shuffleId, toRelease);
    unlisted.release(toRelease);
  }

  void close() {
    List<ChargedRegion> toRelease = new ArrayList<>();
    shuffles.close(toRelease);
    unlisted.release(toRelease);
    root.close();
  }

  /** One output on its way into the directory, on its map task's thread. */
  private final class Commit {
    private final int shuffleId;
    private final long mapId;
    private final MapOutput output;
    private final int stageId;
    private final long removalsBefore = shuffles.removals();
    private final List<ChargedRegion> toRelease = new ArrayList<>();

    /** Registered, and not yet listed. */
    private List<ChargedRegion> pinned = new ArrayList<>();

    /** Taken from the budget, and not yet spent on a region. */
    private Charge reserved = Charge.NOTHING;

    Commit(int shuffleId, long mapId, MapOutput output, int stageId) {
      this.shuffleId = shuffleId;
      this.mapId = mapId;
      this.output = output;
      this.stageId = stageId;
    }

    boolean pin() throws IOException {
      long parts = (output.length() + regionBytes - 1) / regionBytes;
      if (parts > DirectoryLayout.MAX_PARTS_PER_OUTPUT) {
        return false;
      }
      ListedShuffles.MissingTile tile =
          shuffles.missingTile(shuffleId, output.partitions(), (int) parts);
      Charge later = tile == null ? Charge.NOTHING : budget.ofTile(tile.shape().bytes());
      if (later.directoryBytes() > Region.MAX_BYTES
          || !reserve(budget.ofFile(output.length(), parts), later)) {
        return false;
      }
      for (long at = 0; at < output.length(); at += regionBytes) {
        int length = (int) Math.min(regionBytes, output.length() - at);
        pinned.add(
            spend(
                mapId,
                endpoint.registerFile(output.path(), at, length, descriptors),
                budget.ofFile(length, 1)));
      }
      return true;
    }

    boolean list() throws IOException {
      for (int attempt = 0; !shuffles.list(output, pinned, removalsBefore, toRelease); attempt++) {
        if (attempt == MAX_TILE_ATTEMPTS || !addTile()) {
          return false;
        }
      }
      pinned = List.of();
      return true;
    }

    private boolean addTile() throws IOException {
      ListedShuffles.MissingTile missing =
          shuffles.missingTile(shuffleId, output.partitions(), pinned.size());
      if (missing == null) {
        return true;
      }
      Charge charge = budget.ofTile(missing.shape().bytes());
      if (!reserve(charge, Charge.NOTHING)) {
        return false;
      }
      Region tile = endpoint.allocate((int) missing.shape().bytes(), Access.REMOTE_READ);
      shuffles.addTile(
          output.partitions(), missing, spend(ChargedRegion.NO_MAP, tile, charge), toRelease);
      return true;
    }

    private boolean reserve(Charge charge, Charge later) {
      for (boolean mayMakeRoom = true; ; ) {
        Charge lacking = budget.reserve(charge, later);
        if (lacking.isNothing()) {
          reserved = reserved.plus(charge);
          return true;
        }
        if (!mayMakeRoom) {
          return false;
        }
        mayMakeRoom =
            unlisted.releaseOne() || shuffles.evictFor(lacking, shuffleId, stageId, toRelease);
      }
    }

    private ChargedRegion spend(long owningMap, Region region, Charge charge) {
      reserved = reserved.beyond(charge);
      return new ChargedRegion(shuffleId, owningMap, region, charge);
    }

    void finish() {
      budget.refund(reserved);
      unlisted.add(pinned);
      unlisted.release(pinned);
      unlisted.release(toRelease);
    }
  }
}
