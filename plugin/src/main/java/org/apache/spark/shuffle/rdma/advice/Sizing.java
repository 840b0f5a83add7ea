package org.apache.spark.shuffle.rdma.advice;

import static io.rdmashuffle.util.Units.mebibytes;
import static io.rdmashuffle.util.Units.size;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.MemlockNeeds;
import io.rdmashuffle.host.MemoryPlan;
import io.rdmashuffle.host.MemoryRequest;
import io.rdmashuffle.host.OwnerBounds;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.verbs.QueueMemory;
import io.rdmashuffle.util.Units;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.ExecutorHosts;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;

/**
 * Works out the settings under which all of an executor's map outputs go direct. No value is lower
 * than the one in force. Size the directory before the pin budget, since both need memory.
 */
public final class Sizing {
  private static final String OVERHEAD = "spark.executor.memoryOverhead";
  private static final long LEAST_DIRECTORY_BYTES = 16 * Units.MIB;

  private final SparkConf conf;
  private final OwnerBounds bounds;
  private final boolean hasService;
  private long moreDirectoryBytes;

  Sizing(SparkConf conf, OwnerBounds bounds, boolean hasService) {
    this.hasService = hasService;
    this.conf = conf;
    this.bounds = bounds;
  }

  /**
   * For an application of which only the settings are known, on hosts with one device. It is empty
   * if the outputs fit as things are.
   *
   * @param bytes the most that one executor held at once, as with the two others
   * @param entryBytes what those outputs' entries take of its directory
   */
  public static List<Advice> forOutputs(SparkConf conf, long bytes, long outputs, long entryBytes) {
    OwnerBounds bounds = boundsUnder(conf);
    Sizing sizing = new Sizing(conf, bounds, false);
    List<Advice> found = new ArrayList<>();
    long regions = outputs + bytes / Settings.REGION_BYTES.in(conf);
    if (regionsFor(regions) > bounds.regions()) {
      Draft draft = new Draft(Counter.OUTPUTS_OVER_REGIONS);
      draft.say("An executor held %s map outputs, and has %s regions.", outputs, bounds.regions());
      sizing.adviseRegions(draft, regions);
      found.add(draft.done());
    }
    if (directoryFor(entryBytes) > bounds.directoryBytes()) {
      Draft draft = new Draft(Counter.OUTPUTS_OVER_DIRECTORY);
      draft.say("Its outputs outgrow a directory of %s.", size(bounds.directoryBytes()));
      sizing.adviseDirectory(draft, entryBytes);
      found.add(draft.done());
    }
    long peakBytes = bytes + outputs * ExecutorHosts.USUAL_PAGE_BYTES;
    if (budgetFor(peakBytes) > bounds.askedBytes() || sizing.directoryNeedsMemory()) {
      Draft draft = new Draft(Counter.BYTES_STAGED);
      if (bounds.deployment() == Deployment.BARE && bounds.source() != OwnerBounds.Source.SETTING) {
        // By default about a fifth of a bare host's memory can be pinned, and a log does not give
        // it.
        draft.say(
            "The default pin budget holds that shuffle on hosts with %s of memory for each executor."
                + " With less, or in a container, the rest is staged, still by RDMA.",
            size(5 * budgetFor(peakBytes)));
      } else {
        sizing.adviseBudget(draft, peakBytes, bounds.askedBytes());
      }
      found.add(draft.done());
    }
    return found;
  }

  private static OwnerBounds boundsUnder(SparkConf conf) {
    ExecutorHost host = ExecutorHosts.ofSettings(conf);
    int devices = Settings.TRANSPORTS.in(conf).contains(Kind.VERBS) ? 1 : 0;
    long queueBytes = QueueMemory.perPeer(Settings.QUEUE_DEPTH.in(conf), host.limits().pageBytes());
    MemoryRequest request = ComponentOptions.memory(conf);
    try {
      MemoryPlan plan =
          MemoryPlan.of(request, host, new MemoryPlan.Devices(devices, queueBytes, false));
      return OwnerBounds.of(request, host, plan, Settings.MAX_REGIONS.in(conf), "");
    } catch (IOException onlyUnderAMemlockLimit) {
      throw new UncheckedIOException(onlyUnderAMemlockLimit);
    }
  }

  /** The directory keeps a sixteenth of them, and outputs are not dealt out alike in every run. */
  private static long regionsFor(long ofFiles) {
    return ofFiles * 5 / 4 + 2;
  }

  /** Tiles double in width, so up to half of a directory is unused. */
  private static long directoryFor(long entryBytes) {
    return 2 * entryBytes;
  }

  /** In whole MiB, as it is set, so that the overhead follows from that. */
  private static long budgetFor(long peakBytes) {
    return (peakBytes + peakBytes / 10 + Units.MIB - 1) / Units.MIB * Units.MIB;
  }

  void adviseRegions(Draft draft, long ofFiles) {
    long most = Settings.MAX_REGIONS.type().most();
    if (bounds.regions() >= most || bounds.regions() < Settings.MAX_REGIONS.in(conf)) {
      draft.say("It can have no more, so use fewer map tasks.");
    } else {
      draft.say(
          "Set %s if the device allows twice as many, %s use fewer map tasks.",
          draft.set(Settings.MAX_REGIONS.key(), Math.min(most, regionsFor(ofFiles))),
          regionsFor(ofFiles) > most ? "and" : "or");
    }
  }

  void adviseDirectory(Draft draft, long entryBytes) {
    long most = Settings.DIRECTORY_BYTES.type().most();
    if (bounds.directoryBytes() >= most) {
      draft.say("It can be no larger, so use fewer partitions.");
      return;
    }
    long bytes = Math.max(LEAST_DIRECTORY_BYTES, directoryFor(Math.min(entryBytes, most / 2)));
    moreDirectoryBytes = bytes - bounds.directoryBytes();
    draft.say(
        "Set %s, or use fewer partitions. Raise -XX:MaxDirectMemorySize by as much.",
        draft.set(Settings.DIRECTORY_BYTES.key(), mebibytes(bytes)));
  }

  /** Under a limit, a larger directory would come out of the pin budget, or out of Spark's part. */
  boolean directoryNeedsMemory() {
    return moreDirectoryBytes > 0 && bounds.devices() > 0 && bounds.deployment() != Deployment.BARE;
  }

  /** {@code budgetBytes} is the pin budget in force, which a memlock limit may have lowered. */
  void adviseBudget(Draft draft, long peakBytes, long budgetBytes) {
    draft.say(
        "A pin budget of %s for each executor would have been enough, and it is %s.",
        size(peakBytes), size(budgetBytes));
    if (bounds.devices() == 0) {
      draft.say(
          "Set %s, since tcp pins nothing.", draft.set(Settings.MAX_PINNED_BYTES.key(), "auto"));
      return;
    }
    long needed = budgetFor(peakBytes);
    long memlock =
        MemlockNeeds.limitFor(
            bounds.fixedBytes() + moreDirectoryBytes + needed / bounds.devices(), bounds.devices());
    boolean memlockIsLow = bounds.memlockBytes() < memlock;
    if (memlockIsLow) {
      draft.say(
          "Raise the executors' memlock limit from %s to unlimited, or to at least %s.",
          size(bounds.memlockBytes()), size(memlock));
    }
    if (!memlockIsLow || needed > bounds.askedBytes() || directoryNeedsMemory()) {
      adviseMemory(draft, needed);
    }
    if (!bounds.paging().isEmpty()) {
      draft.say("On-demand paging is %s", bounds.paging());
    } else if (bounds.deployment() != Deployment.YARN) {
      draft.say("Or set %s=true, if the doctor recommends it.", Settings.ON_DEMAND_PAGING.key());
    }
    if (bounds.deployment() == Deployment.YARN && !hasService) {
      draft.say(
          "Or run the host service on every host, which pins what executors cannot, unless YARN limits their memory by cgroups.");
    }
  }

  private void adviseMemory(Draft draft, long needed) {
    // A budget that follows the host is only a bound on this executor's part of what all share.
    boolean shared = bounds.source() == OwnerBounds.Source.HOST;
    long bytes = shared ? needed : Math.max(needed, bounds.askedBytes());
    String budget = draft.set(Settings.MAX_PINNED_BYTES.key(), mebibytes(bytes));
    // A page is in memory once, though each device is charged for it.
    long extra = Math.max(0, bytes - bounds.askedBytes()) / bounds.devices() + moreDirectoryBytes;
    switch (bounds.deployment()) {
      case BARE ->
          draft.say(
              shared
                  ? "By default a host's executors share a quarter of its memory, while it is free. If"
                      + " the hosts can spare more, set %s, which is never unpinned."
                  : "If the hosts can spare it, set %s.",
              budget);
      case CONTAINER ->
          draft.say(
              "Set %s, and raise the memory limit of the container or cgroup by %s for each executor.",
              budget, size(extra));
      case YARN, KUBERNETES ->
          draft.say("Set %s and %s.", budget, draft.set(OVERHEAD, mebibytes(overheadWith(extra))));
    }
  }

  private long overheadWith(long extraBytes) {
    SparkSettings spark = new SparkSettings(conf);
    // A resource profile can differ from the settings, and so can what another release recorded.
    long inForce = Math.max(bounds.overheadBytes(), spark.overheadBytes());
    // The buffers take a fifth of what the shareable overhead gains, until they reach their caps.
    long gain = extraBytes + spark.overheadBytes() - spark.shareableOverheadBytes();
    return inForce + extraBytes + Math.min(gain / 4, 1L << 30);
  }
}
