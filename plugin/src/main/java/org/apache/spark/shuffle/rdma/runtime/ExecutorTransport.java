package org.apache.spark.shuffle.rdma.runtime;

import io.netty.buffer.ByteBufAllocator;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.FetchEnvironment;
import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.RemoteFetcher;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.HostMemory;
import io.rdmashuffle.host.OwnerBounds;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.serve.Claim;
import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.serve.ServerEvents;
import io.rdmashuffle.service.link.ServiceLink;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.util.JarVersion;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.spark.SparkConf;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.ExecutorHosts;
import org.apache.spark.shuffle.rdma.settings.ReducerBounds;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.storage.BlockManager;
import org.jspecify.annotations.Nullable;

/** An executor's endpoint, with the owner and the reducer on it, and their threads. Thread-safe. */
final class ExecutorTransport implements FetchEnvironment, AutoCloseable {
  private static final Log LOG = Log.of(ExecutorTransport.class);

  /** What the transport is built on. */
  record Parts(
      SparkConf conf,
      BlockManager blockManager,
      RpcEnv rpcEnv,
      EndpointRecordExchange records,
      ShuffleFormat format,
      HostLimits limits,
      OutputFiles files,
      OutputCache cache,
      Counters counters,
      Scheduler timer) {}

  final OutputServer server;

  /** Null where no host service can be used. */
  private final @Nullable ServiceLink service;

  final RemoteFetcher fetcher;
  private final EndpointRecord.Serving record;
  final ReducerBounds reducerBounds;

  private final BlockManager blockManager;
  private final Endpoint endpoint;
  private final OwnerPlan plan;
  private final ThreadPoolExecutor disk;
  private final ThreadPoolExecutor lookups;
  private final ThreadPoolExecutor laterLookups;
  private final ThreadPoolExecutor relief;
  private final ThreadPoolExecutor registering;

  /** Null where tasks register their own outputs. */
  private final @Nullable Registrations registrations;

  private final OutputFiles files;
  private final EndpointRecordExchange records;
  private final LiveExecutors executors;
  private final ByteBufAllocator allocator;
  private final long lookupNanos;

  private ExecutorTransport(Parts parts, Endpoint endpoint, OwnerPlan plan) throws IOException {
    SparkConf conf = parts.conf;
    this.blockManager = parts.blockManager;
    this.endpoint = endpoint;
    this.plan = plan;
    this.disk = Threads.pool("disk", plan.diskThreads);
    this.lookups = Threads.pool("lookup", Settings.MAX_CONCURRENT_CONNECTS.in(conf));
    this.laterLookups = Threads.pool("relookup", Settings.MAX_CONCURRENT_CONNECTS.in(conf));
    this.relief = Threads.pool("fetch", 1);
    relief.setRejectedExecutionHandler(new ThreadPoolExecutor.AbortPolicy());
    this.registering = Threads.pool("register", plan.diskThreads);
    // On tcp no device is called. An output that has an earlier one's id must have replaced that
    // before any reducer hears of it.
    this.registrations =
        endpoint.pinningDevices() == 0 || parts.format.reusesMapIds()
            ? null
            : new Registrations(
                registering,
                Settings.REGISTER_TIMEOUT.in(conf),
                plan.serveOptions.maxRegions(),
                parts.counters);
    this.files = parts.files;
    this.records = parts.records;
    FetchOptions fetchOptions = ComponentOptions.fetch(conf, plan.memory, parts.format);
    this.allocator = new SparkSettings(conf).blockAllocator();
    this.reducerBounds = ReducerBounds.in(conf);
    this.executors = new LiveExecutors(conf, parts.rpcEnv);
    this.lookupNanos = fetchOptions.peers().connectTimeout().toNanos();
    this.fetcher = new RemoteFetcher(endpoint, this, fetchOptions, parts.counters);
    ServiceLink link = ServiceLinks.of(parts, this::record, parts.timer);
    ServerEvents events =
        link == null
            ? ServerEvents.NONE
            : new ServerEvents() {
              @Override
              public void onWithdrawn(int shuffleId, long mapId) {
                link.withdrawn(shuffleId, mapId);
              }
            };
    this.service = link;
    this.server =
        new OutputServer(
            new ServeHost(endpoint, disk, plan.serveOptions),
            parts.files,
            parts.cache,
            parts.counters,
            events);
    plan.start(server::unpin);
    this.record = server.record(blockManager.executorId(), Settings.QUEUE_DEPTH.in(conf));
  }

  /** Throws IOException with the cause and the remedy. */
  static ExecutorTransport open(Parts parts) throws IOException {
    return Transports.open(
        parts.conf,
        parts.blockManager.blockManagerId().host(),
        endpoint -> {
          Path scratch = parts.blockManager.diskBlockManager().localDirs()[0].toPath();
          OwnerPlan plan =
              new OwnerPlan(
                  parts.conf,
                  ExecutorHosts.ofThisProcess(parts.conf, parts.limits),
                  HostMemory.OF_THIS_PROCESS,
                  ComponentOptions.memory(parts.conf),
                  endpoint,
                  scratch);
          try {
            return new ExecutorTransport(parts, endpoint, plan);
          } catch (IOException | RuntimeException e) {
            plan.close();
            throw e;
          }
        });
  }

  private EndpointRecord.Serving record() {
    return record;
  }

  /** Makes it known to its peers, and to a host service. */
  void announce() throws IOException {
    records.publish(record);
    logStart();
    if (service != null) {
      service.start();
    }
  }

  private void logStart() {
    LOG.info(
        "RDMA Shuffle %s listens on %s; %s, buffer pool %s MiB"
            .formatted(
                JarVersion.get(),
                record.addresses(),
                plan.describeBudget(),
                plan.memory.poolBytes() >> 20));
    plan.logChoices();
  }

  /**
   * The output is safe on disk, and can be staged whatever goes wrong here.
   *
   * @param afterwards runs once it is listed or left out, perhaps later and on another thread
   */
  void publish(
      int shuffleId,
      long mapId,
      int stageId,
      @Nullable OutputIndex index,
      boolean hasChecksums,
      Runnable afterwards) {
    // One that starts late cannot know which shuffles are being read by then, so it evicts none.
    // Nor does it hold its index, which can be large, while it waits.
    Runnable register =
        registrations != null && registrations.areLate()
            ? () -> server.offer(shuffleId, mapId, new Claim(true, true, lacking -> false))
            : () -> server.publish(shuffleId, mapId, stageId, index);
    Runnable all =
        () -> {
          LOG.guard(register);
          tellService(shuffleId, mapId, hasChecksums);
          afterwards.run();
        };
    if (registrations == null) {
      all.run();
    } else if (!registrations.run(all)) {
      // This executor may end before its device has caught up.
      tellService(shuffleId, mapId, hasChecksums);
    }
  }

  /** Synchronized, so that the last notice has the latest state. */
  private synchronized void tellService(int shuffleId, long mapId, boolean hasChecksums) {
    // The link would keep the output of a removed shuffle for good.
    if (service != null && files.of(shuffleId, mapId).index().toFile().exists()) {
      service.committed(shuffleId, mapId, server.isRegistered(shuffleId, mapId), hasChecksums);
    }
  }

  void remove(int shuffleId) {
    if (service != null) {
      service.removed(shuffleId);
    }
    server.remove(shuffleId);
    fetcher.forget(shuffleId);
  }

  OwnerBounds ownerBounds() {
    return plan.bounds;
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordOf(PeerId peer) {
    return records.lookUp(peer, lookups, endpoint.scheduler(), lookupNanos);
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordAgain(PeerId peer) {
    return service == null
        ? CompletableFuture.failedFuture(new IOException("No host service is wanted"))
        : records.lookUp(peer, laterLookups, endpoint.scheduler(), lookupNanos);
  }

  @Override
  public boolean recordsOutliveOwners() {
    return blockManager.externalShuffleServiceEnabled();
  }

  /** Spark lists the outputs of an ended executor only where a shuffle service has them. */
  @Override
  public CompletableFuture<Boolean> hasEnded(PeerId peer) {
    return blockManager.externalShuffleServiceEnabled()
        ? executors.hasEnded(peer.executorId())
        : CompletableFuture.completedFuture(false);
  }

  @Override
  public CompletableFuture<Boolean> isEnding(PeerId peer) {
    return executors.isEnding(peer.executorId());
  }

  @Override
  public Executor resolver() {
    return lookups;
  }

  @Override
  public Executor relief() {
    return relief;
  }

  @Override
  public Executor disk() {
    return disk;
  }

  @Override
  public ByteBufAllocator allocator() {
    return allocator;
  }

  @Override
  public Path spillFile() {
    return blockManager.diskBlockManager().createTempLocalBlock()._2().toPath();
  }

  @Override
  public void close() {
    registering.getQueue().clear();
    registering.shutdown();
    fetcher.close();
    server.close();
    endpoint.close();
    plan.close();
    if (service != null) {
      service.close();
    }
    disk.shutdown();
    relief.shutdown();
    lookups.shutdownNow();
    laterLookups.shutdownNow();
    executors.close();
  }
}
