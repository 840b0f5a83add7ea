package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Domain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Has map outputs listed, and registered within the budgets: pinned if they fit, else paged if that
 * works, else not at all. It holds no shared lock while it calls a device. Thread-safe.
 */
final class OutputRegistry {
  private static final Log LOG = Log.of(OutputRegistry.class);

  /** Another commit can fill a new tile before ours is listed in it. Then the output is staged. */
  private static final int MAX_TILE_ATTEMPTS = 64;

  private final Domain domain;
  private final ServerEvents events;
  private final OutputFiles files;
  private final OutputCache cache;
  private final ServeOptions options;
  private final Counters counters;
  private final Region root;
  private final RegistrationBudget budget;
  private final FileRegistrar registrar;
  private final UnlistedRegions unlisted;
  private final ListedShuffles shuffles;

  OutputRegistry(
      ServeHost host,
      Domain domain,
      OutputFiles files,
      OutputCache cache,
      Counters counters,
      ServerEvents events)
      throws IOException {
    DirectoryLayout layout = new DirectoryLayout(host.endpoint.keyCount());
    this.domain = domain;
    this.events = events;
    this.files = files;
    this.cache = cache;
    this.options = host.options;
    this.counters = counters;
    this.root = domain.allocate(layout.rootBytes(), Access.REMOTE_READ);
    this.budget = new RegistrationBudget(host, counters);
    this.registrar = new FileRegistrar(domain, options, budget, cache.descriptors());
    this.unlisted = new UnlistedRegions(budget);
    this.shuffles =
        new ListedShuffles(layout, root.buffer(), unlisted, host.endpoint.scheduler(), counters);
  }

  RemoteRegion root() {
    return root.remote();
  }

  /**
   * Lists a new output, and counts how it will be served.
   *
   * @throws NoSuchFileException if its shuffle has been removed
   */
  void add(int shuffleId, long mapId, MapOutput output, int stageId) throws IOException {
    WithdrawnRegions cleanup = new WithdrawnRegions();
    Claim claim =
        new Claim(true, true, lacking -> shuffles.evictFor(lacking, shuffleId, stageId, cleanup));
    new Commit(shuffleId, mapId, output, claim, cleanup).add(0);
  }

  /**
   * Has an output listed, and registered if the claim allows, unless it is already. One thread at a
   * time offers an output.
   *
   * @throws NoSuchFileException if its shuffle has been removed
   */
  void offer(int shuffleId, long mapId, Claim claim) throws IOException {
    boolean mayRegister = claim.mayPin() || (claim.mayPage() && options.pages());
    if (isRegistered(shuffleId, mapId)
        || (!mayRegister && shuffles.output(shuffleId, mapId) != null)) {
      return;
    }
    retireIfChanged(shuffleId, mapId);
    ListedOutput listed = shuffles.output(shuffleId, mapId);
    try (MapOutput output =
        listed == null
            ? cache.openCurrent(files, shuffleId, mapId, 0, Integer.MAX_VALUE)
            : cache.openData(files, shuffleId, mapId)) {
      Commit commit = new Commit(shuffleId, mapId, output, claim, new WithdrawnRegions());
      long parts = registrar.partsOf(output);
      if (listed == null && parts > 0) {
        commit.add(parts > DirectoryLayout.MAX_PARTS_PER_OUTPUT ? 0 : (int) parts);
      } else if (listed != null && parts <= listed.place.parts()) {
        commit.attachTo(listed);
      }
    }
  }

  boolean isRegistered(int shuffleId, long mapId) {
    return shuffles.isRegistered(shuffleId, mapId);
  }

  Map<Integer, Charge> charges() {
    return shuffles.charges();
  }

  void giveUp(int shuffleId, Charge wanted) {
    WithdrawnRegions cleanup = new WithdrawnRegions();
    shuffles.giveUp(shuffleId, wanted, cleanup);
    finish(cleanup);
  }

  void noteRead(int shuffleId, int stageId) {
    shuffles.noteRead(shuffleId, stageId);
  }

  /** Returns when no region of an earlier output with this id can be READ. */
  void retire(int shuffleId, long mapId) {
    shuffles.retire(shuffleId, mapId);
    unlisted.releaseAllOf(shuffleId, mapId);
  }

  /**
   * Unlists an output whose file was touched, cut short or deleted behind our back. Its listing
   * would mislead every reader anew. From now on they ask, and learn how the file is then.
   */
  void retireIfChanged(int shuffleId, long mapId) {
    ListedOutput output = shuffles.output(shuffleId, mapId);
    if (output != null && hasChanged(output)) {
      cache.forget(files, shuffleId, mapId);
      WithdrawnRegions cleanup = new WithdrawnRegions();
      shuffles.retire(output, cleanup);
      finish(cleanup);
    }
  }

  private boolean hasChanged(ListedOutput output) {
    try {
      FileIdentity now = FileIdentity.of(files.of(output.shuffleId, output.mapId()).data());
      return MapOutput.generationOf(now) != output.place.column().generation();
    } catch (IOException e) {
      return e instanceof NoSuchFileException;
    }
  }

  long unpin(long bytes) {
    WithdrawnRegions cleanup = new WithdrawnRegions();
    long unpinned = shuffles.unpin(bytes, cleanup);
    counters.add(Counter.UNPINNED_BYTES, unpinned);
    finish(cleanup);
    return unpinned;
  }

  void remove(int shuffleId) {
    WithdrawnRegions cleanup = new WithdrawnRegions();
    shuffles.remove(shuffleId, cleanup);
    finish(cleanup);
  }

  void close() {
    WithdrawnRegions cleanup = new WithdrawnRegions();
    shuffles.close(cleanup);
    unlisted.release(cleanup.toRelease());
    root.close();
  }

  private void finish(WithdrawnRegions cleanup) {
    unlisted.release(cleanup.toRelease());
    if (options.pages()) {
      cleanup.toPage().forEach(this::pageIfRoom);
    }
    for (ChargedRegion gone : cleanup.toRelease()) {
      if (gone.mapId() != ChargedRegion.NO_MAP && !isRegistered(gone.shuffleId(), gone.mapId())) {
        events.onWithdrawn(gone.shuffleId(), gone.mapId());
      }
    }
  }

  /** Nothing is evicted for an output that has lost its pins. */
  private void pageIfRoom(ListedOutput listed) {
    try (MapOutput output = cache.openData(files, listed.shuffleId, listed.mapId())) {
      if (output.generation != listed.place.column().generation()
          || !budget.reserve(registrar.chargeOf(output, true), budget.keptForTiles()).isNothing()) {
        return;
      }
      List<ChargedRegion> paged =
          registrar.register(listed.shuffleId, listed.mapId(), output, true);
      if (shuffles.attach(listed, paged)) {
        counters.add(Counter.OUTPUTS_PAGED, 1);
      } else {
        discard(paged);
      }
    } catch (NoSuchFileException removed) {
      LOG.debug("Nothing to page: " + removed);
    } catch (IOException e) {
      LOG.warn("page", "An unpinned map output is not paged and will be staged. " + e.getMessage());
    }
  }

  private void discard(List<ChargedRegion> neverListed) {
    unlisted.add(neverListed);
    unlisted.release(neverListed);
  }

  /** One output on its way into the directory, on the thread that brought it. */
  private final class Commit {
    private final int shuffleId;
    private final long mapId;
    private final MapOutput output;
    private final Claim claim;
    private final WithdrawnRegions cleanup;

    /** Until it is listed. */
    private List<ChargedRegion> registered = List.of();

    /** Why the output will be staged, unless that is for the bounds on bytes. */
    private @Nullable Counter cause;

    Commit(int shuffleId, long mapId, MapOutput output, Claim claim, WithdrawnRegions cleanup) {
      this.shuffleId = shuffleId;
      this.mapId = mapId;
      this.output = output;
      this.claim = claim;
      this.cleanup = cleanup;
    }

    void add(int laterParts) throws IOException {
      try {
        registerNew();
        list(laterParts);
      } finally {
        finish();
      }
    }

    void attachTo(ListedOutput listed) throws NoSuchFileException {
      try {
        if (output.generation == listed.place.column().generation()
            && registerBeside(Charge.NOTHING)
            && shuffles.attach(listed, registered)) {
          listed();
        }
      } finally {
        finish();
      }
    }

    private void registerNew() throws NoSuchFileException {
      long parts = registrar.partsOf(output);
      if (parts > DirectoryLayout.MAX_PARTS_PER_OUTPUT) {
        cause = Counter.OUTPUTS_OVER_REGIONS;
        return;
      }
      ListedShuffles.MissingTile tile =
          shuffles.missingTile(shuffleId, output.partitions, (int) parts);
      Charge later = tile == null ? Charge.NOTHING : budget.ofTile(tile.shape().bytes());
      if (later.directoryBytes() <= Region.MAX_BYTES) {
        registerBeside(later);
      }
    }

    private boolean registerBeside(Charge tile) throws NoSuchFileException {
      Charge spare = tile.plus(budget.keptForTiles());
      return (claim.mayPin() && register(false, spare))
          || (claim.mayPage() && options.pages() && register(true, spare));
    }

    private boolean register(boolean paged, Charge spare) throws NoSuchFileException {
      if (!reserve(registrar.chargeOf(output, paged), spare)) {
        return false;
      }
      try {
        registered = registrar.register(shuffleId, mapId, output, paged);
        return true;
      } catch (NoSuchFileException removed) {
        throw removed;
      } catch (IOException e) {
        cause = Counter.OUTPUTS_REFUSED;
        String how = paged ? "paged" : "pinned";
        String then = paged || !options.pages() ? "staged" : "paged or staged";
        LOG.warn(
            how, "A map output is not %s and will be %s. %s".formatted(how, then, e.getMessage()));
        return false;
      }
    }

    private void list(int laterParts) throws IOException {
      long price = registrar.chargeOf(output, false).pinnedBytes();
      ListedShuffles.Entry entry =
          new ListedShuffles.Entry(shuffleId, mapId, output, price, registered, laterParts);
      for (int attempt = 0; !shuffles.list(entry, cleanup); attempt++) {
        if (attempt == MAX_TILE_ATTEMPTS || !addTile(entry.parts())) {
          shuffles.noteOmitted(shuffleId, price);
          count(List.of());
          return;
        }
      }
      listed();
    }

    /** The directory has taken the regions over. */
    private void listed() {
      count(registered);
      registered = List.of();
    }

    private void count(List<ChargedRegion> regions) {
      if (!regions.isEmpty()) {
        counters.add(Counter.OUTPUTS_REGISTERED, 1);
        counters.add(Counter.OUTPUTS_PAGED, regions.get(0).endMark() == null ? 0 : 1);
        return;
      }
      counters.add(Counter.OUTPUTS_UNREGISTERED, 1);
      if (cause != null) {
        counters.add(cause, 1);
      }
    }

    private boolean addTile(int parts) throws IOException {
      ListedShuffles.MissingTile missing =
          shuffles.missingTile(shuffleId, output.partitions, parts);
      if (missing == null) {
        return true;
      }
      Charge charge = budget.ofTile(missing.shape().bytes());
      if (charge.directoryBytes() > Region.MAX_BYTES) {
        cause = Counter.OUTPUTS_OVER_DIRECTORY;
        return false;
      }
      if (!reserve(charge, Charge.NOTHING)) {
        return false;
      }
      Region tile = null;
      try {
        tile = domain.allocate((int) missing.shape().bytes(), Access.REMOTE_READ);
      } finally {
        if (tile == null) {
          budget.refund(charge);
        }
      }
      ChargedRegion charged =
          new ChargedRegion(shuffleId, ChargedRegion.NO_MAP, tile, charge, null);
      shuffles.addTile(output.partitions, missing, charged, cleanup);
      return true;
    }

    private boolean reserve(Charge charge, Charge spare) {
      for (boolean mayMakeRoom = true; ; ) {
        Charge lacking = budget.reserve(charge, spare);
        if (lacking.isNothing()) {
          return true;
        }
        if (!mayMakeRoom) {
          blame(lacking);
          return false;
        }
        mayMakeRoom = unlisted.releaseOne() || claim.makeRoom().test(lacking);
      }
    }

    private void blame(Charge lacking) {
      if (lacking.directoryBytes() > 0) {
        cause = Counter.OUTPUTS_OVER_DIRECTORY;
      } else if (lacking.regions() > 0) {
        cause = Counter.OUTPUTS_OVER_REGIONS;
      }
    }

    private void finish() {
      discard(registered);
      OutputRegistry.this.finish(cleanup);
    }
  }
}
