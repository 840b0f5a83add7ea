package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.HostMemory;
import io.rdmashuffle.host.HostPinAllowance;
import io.rdmashuffle.host.MemoryPlan;
import io.rdmashuffle.host.MemoryRequest;
import io.rdmashuffle.host.OwnerBounds;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.host.PinLedger;
import io.rdmashuffle.serve.PagingChoice;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.LongUnaryOperator;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.jspecify.annotations.Nullable;

/**
 * Settles, once the devices are open, what an executor or a host service may pin and whether it
 * pages on demand.
 */
final class OwnerPlan implements AutoCloseable {
  private static final Log LOG = Log.of(OwnerPlan.class);

  final MemoryPlan memory;
  final ServeOptions serveOptions;
  final OwnerBounds bounds;
  final int diskThreads;

  private final Paging paging;

  /** Null if nothing is pinned, or the host has no ledger. */
  private final @Nullable HostPinAllowance allowance;

  /**
   * Throws IOException if the memlock limit is too low.
   *
   * @param shared the memory that it takes its share of
   * @param scratch a directory on the file system of the map outputs
   */
  OwnerPlan(
      SparkConf conf,
      ExecutorHost host,
      HostMemory shared,
      MemoryRequest request,
      Endpoint endpoint,
      Path scratch)
      throws IOException {
    int devices = endpoint.pinningDevices();
    long queueBytes = endpoint.queueBytesPerPeer();
    // This throws before there is a ledger to close.
    MemoryPlan ifPaged =
        MemoryPlan.of(request, host, new MemoryPlan.Devices(devices, queueBytes, true));
    boolean asked = Settings.ON_DEMAND_PAGING.in(conf);
    paging =
        asked
            ? PagingChoice.of(
                host.deployment(),
                HostLimits.limitsAddressSpace(),
                ifPaged,
                () -> endpoint.testPaging(scratch))
            : PagingChoice.NOT_ASKED_FOR;
    boolean pages = paging.mode() != Paging.Mode.NONE;

    PinLedger ledger = devices == 0 || host.memoryBytes() == 0 ? null : openLedger(shared);
    memory =
        MemoryPlan.of(
            request,
            ledger == null ? host.withUnknownMemory() : host,
            new MemoryPlan.Devices(devices, queueBytes, pages));
    allowance =
        ledger == null
            ? null
            : new HostPinAllowance(ledger, shared, memory, Scheduler.onOwnThread());
    serveOptions =
        ComponentOptions.serve(
            conf,
            memory,
            host,
            endpoint.maxRegions(),
            paging,
            allowance == null ? PinAllowance.UNLIMITED : allowance);
    diskThreads = ComponentOptions.diskThreads(host);
    bounds =
        OwnerBounds.of(
            request,
            host,
            memory,
            serveOptions.maxRegions(),
            asked ? PagingChoice.describe(paging, memory) : "");
  }

  private static @Nullable PinLedger openLedger(HostMemory shared) {
    try {
      return PinLedger.open(PinLedger.HOST_FILE, shared);
    } catch (IOException e) {
      LOG.info(
          "Cannot lock %s to share out the host's memory, so no pin budget follows it: %s"
              .formatted(PinLedger.HOST_FILE, e));
      return null;
    }
  }

  /** Call it before the first output. See {@link HostPinAllowance#start}. */
  void start(LongUnaryOperator unpin) {
    if (allowance != null) {
      allowance.start(unpin);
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
                  + " pinned. %s")
              .formatted(
                  memory.pinnedBytes() >> 20,
                  memory.askedBytes() >> 20,
                  HostLimits.memlockRemedy()));
    }
    if (memory.source() == OwnerBounds.Source.OVERHEAD
        && memory.queueBytes() > memory.askedBytes()) {
      LOG.warn(
          "queues",
          ("Connections to this many executors take up to %s MiB, which leaves a pin budget of %s"
                  + " MiB. Raise spark.executor.memoryOverhead, and any memory limit that was set by hand.")
              .formatted(memory.queueBytes() >> 20, memory.askedBytes() >> 20));
    }
    boolean overheadIsTheLimit =
        bounds.deployment() == Deployment.YARN || bounds.deployment() == Deployment.KUBERNETES;
    if (overheadIsTheLimit && memory.residentBytes() > bounds.overheadBytes()) {
      LOG.warn(
          "overhead",
          ("RDMA Shuffle's settings let it take %s MiB, but the memory overhead is %s MiB, so this"
                  + " container may be killed. Raise spark.executor.memoryOverhead, or the resource"
                  + " profile's overhead, by the first figure. Or lower"
                  + " spark.shuffle.rdma.maxPinnedBytes and the buffers' sizes.")
              .formatted(memory.residentBytes() >> 20, bounds.overheadBytes() >> 20));
    }
    if (paging.mode() != Paging.Mode.NONE) {
      LOG.info("On-demand paging is " + bounds.paging());
    } else if (!bounds.paging().isEmpty()) {
      LOG.warn("paging", "On-demand paging is " + bounds.paging());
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
