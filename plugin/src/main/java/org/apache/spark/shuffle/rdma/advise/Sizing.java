package org.apache.spark.shuffle.rdma.advise;

import static org.apache.spark.shuffle.rdma.monitor.CounterView.size;

import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.verbs.QueueMemory;
import io.rdmashuffle.util.Platform;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.PinTerms;
import org.apache.spark.shuffle.rdma.settings.ExecutorHost;
import org.apache.spark.shuffle.rdma.settings.MemoryPlan;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;

/** The settings under which all that an executor held would go direct, on a host of one device. */
final class Sizing {
  private static final String OVERHEAD = "spark.executor.memoryOverhead";
  private static final long MIB = 1 << 20;
  private static final int MOST_REGIONS = 32768;

  final Map<String, String> settings = new LinkedHashMap<>();
  final List<String> notes = new ArrayList<>();

  private final SparkConf conf;
  private final Holdings held;
  private final ExecutorHost host;
  private final MemoryPlan plan;

  Sizing(SparkConf conf, Holdings held) {
    this.conf = conf;
    this.held = held;
    host = ExecutorHost.ofSettings(conf);
    int devices = Settings.TRANSPORTS.in(conf).contains(Kind.VERBS) ? 1 : 0;
    long queueBytes = QueueMemory.perPeer(Settings.QUEUE_DEPTH.in(conf), host.limits().pageBytes());
    try {
      plan = MemoryPlan.of(conf, host, new MemoryPlan.Devices(devices, queueBytes, false));
    } catch (IOException onlyUnderAMemlockLimit) {
      throw new UncheckedIOException(onlyUnderAMemlockLimit);
    }
    sizeRegions();
    sizeMemory();
  }

  private void sizeRegions() {
    long ofFiles = held.peakOutputs() + held.peakBytes() / Settings.REGION_BYTES.in(conf);
    // The directory keeps a sixteenth for itself.
    long regions = PinTerms.budgetFor(ofFiles) * 16 / 15;
    if (regions > Settings.MAX_REGIONS.in(conf)) {
      settings.put(Settings.MAX_REGIONS.key(), Long.toString(Math.min(regions, MOST_REGIONS)));
    }
    if (regions > MOST_REGIONS) {
      notes.add(
          "An executor held %s map outputs, and cannot register so many. Use fewer map tasks, or the rest are staged."
              .formatted(Text.count(held.peakOutputs())));
    }
  }

  private void sizeMemory() {
    long pinned = withRoom(held.peakBytes() + held.peakOutputs() * host.limits().pageBytes());
    // Tiles double in width, so up to half of their columns are unused.
    long directory = withRoom(2 * held.peakEntryBytes());
    long moreDirectory = Math.max(0, directory - plan.directoryBytes());
    if (pinned <= plan.askedBytes() && moreDirectory == 0) {
      if (settings.isEmpty()) {
        notes.add("That shuffle fits the pin budget, so it goes direct with no more memory.");
      }
      return;
    }
    if (moreDirectory > 0) {
      settings.put(Settings.DIRECTORY_BYTES.key(), mebibytes(Math.min(directory, 65536 * MIB)));
      notes.add("The directory is direct memory, so raise -XX:MaxDirectMemorySize by as much.");
    }
    if (plan.devices() == 0) {
      if (pinned > plan.askedBytes()) {
        settings.put(Settings.MAX_PINNED_BYTES.key(), "auto");
      }
      return;
    }
    // A larger directory would come out of a budget that is left to the default.
    settings.put(Settings.MAX_PINNED_BYTES.key(), mebibytes(pinned));
    if (host.platform() == Platform.BARE) {
      notes.add(
          ("With that pin budget the shuffle goes direct. Leave it unset on hosts with %s of memory"
                  + " for each executor, where the default is enough. In a container, add %s to the"
                  + " memory limit for each executor.")
              .formatted(size(5 * pinned), size(terms().extraFor(pinned + moreDirectory))));
    } else {
      long overhead = terms().overheadFor(pinned + moreDirectory);
      settings.put(OVERHEAD, mebibytes(overhead));
      notes.add(
          ("With that budget and overhead the shuffle goes direct. If the memory cannot be spared,"
                  + " leave both out: what exceeds %s is then staged, still by RDMA.")
              .formatted(size(plan.askedBytes())));
    }
  }

  private PinTerms terms() {
    return new PinTerms(
        host.platform(),
        plan.source(),
        plan.devices(),
        plan.askedBytes(),
        containersOverheadBytes(),
        host.limits().memlockBytes(),
        plan.fixedBytes(),
        plan.directoryBytes(),
        Settings.MAX_REGIONS.in(conf),
        "");
  }

  /** Kubernetes has a factor of its own, which is higher for Python, and must not be lowered. */
  private long containersOverheadBytes() {
    SparkConf seen = conf.clone();
    String own = conf.get("spark.kubernetes.memoryOverheadFactor", "");
    if (host.platform() == Platform.KUBERNETES && !own.isEmpty()) {
      seen.setIfMissing(OVERHEAD + "Factor", own);
    }
    return new SparkSettings(seen).overheadBytes();
  }

  /** In whole MiB, as it is printed, so that the overhead follows from what is really set. */
  private static long withRoom(long bytes) {
    return (PinTerms.budgetFor(bytes) + MIB - 1) / MIB * MIB;
  }

  private static String mebibytes(long bytes) {
    return (bytes + MIB - 1) / MIB + "m";
  }
}
