package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.util.HostLimits;
import io.rdmashuffle.util.HostMemory;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PinLedger;
import io.rdmashuffle.util.Platform;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.PinTerms;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.ExecutorHost;
import org.apache.spark.shuffle.rdma.settings.MemoryPlan;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/** Settles, once the devices are open, what an executor may pin and whether it pages on demand. */
final class OwnerPlan implements AutoCloseable {
  private static final Log LOG = Log.of(OwnerPlan.class);

  final MemoryPlan memory;
  final ServeOptions serveOptions;
  final PinTerms terms;
  final int diskThreads;

  private final Paging paging;

  /** Null if nothing is pinned, or the host has no ledger. */
  private final @Nullable HostPinAllowance allowance;

  /**
   * Throws IOException if the memlock limit is too low.
   *
   * @param scratch a directory on the file system of the map outputs
   */
  OwnerPlan(SparkConf conf, HostLimits limits, Endpoint endpoint, Path scratch) throws IOException {
    ExecutorHost host = ExecutorHost.ofThisProcess(conf, limits);
    int devices = endpoint.pinningDevices();
    long queueBytes = endpoint.queueBytesPerPeer();
    // This throws before there is a ledger to close.
    MemoryPlan ifPaged =
        MemoryPlan.of(conf, host, new MemoryPlan.Devices(devices, queueBytes, true));
    boolean asked = Settings.ON_DEMAND_PAGING.in(conf);
    paging =
        asked
            ? PagingChoice.of(
                host.platform(),
                HostLimits.limitsAddressSpace(),
                ifPaged,
                () -> endpoint.testPaging(scratch))
            : Paging.off("it was not asked for");
    boolean pages = paging.mode() != Paging.Mode.NONE;

    PinLedger ledger = devices == 0 ? null : openLedger(host.memoryBytes());
    memory =
        MemoryPlan.of(
            conf,
            ledger == null ? host.withUnknownMemory() : host,
            new MemoryPlan.Devices(devices, queueBytes, pages));
    allowance =
        ledger == null
            ? null
            : new HostPinAllowance(
                ledger, HostMemory.OF_THIS_HOST, memory, Scheduler.onOwnThread());
    ServeOptions options =
        ComponentOptions.serve(conf, memory, host, endpoint.maxRegions())
            .withPaging(paging, memory.pagedBytes());
    serveOptions = allowance == null ? options : options.withPinAllowance(allowance);
    diskThreads = ComponentOptions.diskThreads(host);
    terms =
        new PinTerms(
            host.platform(),
            memory.source(),
            devices,
            memory.askedBytes(),
            new SparkSettings(conf).overheadBytes(),
            limits.memlockBytes(),
            memory.fixedBytes(),
            memory.directoryBytes(),
            options.maxRegions(),
            asked ? PagingChoice.describe(paging, memory) : "");
  }

  private static @Nullable PinLedger openLedger(long hostBytes) {
    try {
      return hostBytes == 0 ? null : PinLedger.open(PinLedger.HOST_FILE, hostBytes);
    } catch (IOException e) {
      LOG.info(
          "Cannot lock %s to share out the host's memory, so no pin budget follows it: %s"
              .formatted(PinLedger.HOST_FILE, e));
      return null;
    }
  }

  /** Call it once the server that got {@link #serveOptions} exists. */
  void start(OutputServer server) {
    if (allowance != null) {
      allowance.start(server::unpin);
    }
  }

  String describeBudget() {
    return memory.devices() == 0
        ? "nothing is pinned"
        : "pin budget %s MiB, from %s"
            .formatted(
                memory.pinnedBytes() >> 20,
                memory.limitedByMemlock() ? "the memlock limit" : memory.source());
  }

  void logChoices() {
    if (memory.limitedByMemlock()) {
      LOG.warn(
          "memlock",
          ("The memlock limit holds the pin budget down to %s of %s MiB, so fewer outputs will be"
                  + " pinned. Raise it to unlimited: ulimit -l, LimitMEMLOCK under systemd, or"
                  + " IPC_LOCK in a container.")
              .formatted(memory.pinnedBytes() >> 20, memory.askedBytes() >> 20));
    }
    if (memory.source() == PinTerms.Source.OVERHEAD && memory.queueBytes() > memory.askedBytes()) {
      LOG.warn(
          "queues",
          ("Connections to this many executors take up to %s MiB, which leaves a pin budget of %s"
                  + " MiB. Raise spark.executor.memoryOverhead, and any memory limit that was set by hand.")
              .formatted(memory.queueBytes() >> 20, memory.askedBytes() >> 20));
    }
    boolean overheadIsTheLimit =
        terms.platform() == Platform.YARN || terms.platform() == Platform.KUBERNETES;
    if (overheadIsTheLimit && memory.residentBytes() > terms.overheadBytes()) {
      LOG.warn(
          "overhead",
          ("RDMA Shuffle's settings let it take %s MiB, but the memory overhead is %s MiB, so this"
                  + " container may be killed. Raise spark.executor.memoryOverhead, or the resource"
                  + " profile's overhead, by the first figure. Or lower"
                  + " spark.shuffle.rdma.maxPinnedBytes and the buffers' sizes.")
              .formatted(memory.residentBytes() >> 20, terms.overheadBytes() >> 20));
    }
    if (paging.mode() != Paging.Mode.NONE) {
      LOG.info("On-demand paging is " + terms.paging());
    } else if (!terms.paging().isEmpty()) {
      LOG.warn("paging", "On-demand paging is " + terms.paging());
    }
  }

  /** Call it after the server has closed. */
  @Override
  public void close() {
    if (allowance != null) {
      allowance.close();
    }
  }
}
