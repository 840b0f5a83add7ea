package io.rdmashuffle.counters;

import static io.rdmashuffle.counters.Counter.Kind.FALLBACK;
import static io.rdmashuffle.counters.Counter.Kind.LEVEL;
import static io.rdmashuffle.counters.Counter.Kind.QUANTILE;
import static io.rdmashuffle.counters.Counter.Kind.TOTAL;
import static io.rdmashuffle.counters.Counter.Kind.WRITER;
import static io.rdmashuffle.counters.Counter.Scope.DRIVER;
import static io.rdmashuffle.counters.Counter.Scope.TRANSPORT;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Every counter. docs/monitoring.md is generated from these, and their names are a promise. */
public enum Counter {
  BYTES_REMOTE(
      "bytes.remote",
      TOTAL,
      DRIVER,
      "Remote bytes as Spark counted them, in stages that have ended. Only the driver has it."),
  BYTES_DIRECT("bytes.direct", TOTAL, "Bytes READ from the owner's registered file."),
  BLOCKS_DIRECT("blocks.direct", TOTAL, "Blocks READ from the owner's registered file."),
  BYTES_PAGED(
      "bytes.paged", TOTAL, "Direct bytes from files that the owner's device pages on demand."),
  BYTES_STAGED("bytes.staged", TOTAL, "Bytes READ from a window that the owner copied them to."),
  BLOCKS_STAGED("blocks.staged", TOTAL, "Blocks READ from such a window."),
  BYTES_SERVICE("bytes.service", TOTAL, "Direct and staged bytes that a host service gave."),
  BYTES_FALLBACK("bytes.fallback", TOTAL, "Bytes moved by Spark's own transfer."),
  BLOCKS_FALLBACK("blocks.fallback", TOTAL, "Blocks moved by Spark's own transfer."),
  BYTES_LOCAL("bytes.local", TOTAL, "Bytes read from a file on this host."),
  BLOCKS_LOCAL("blocks.local", TOTAL, "Blocks read from a file on this host."),
  BYTES_VERBS("bytes.verbs", TOTAL, "Direct and staged bytes that came by RDMA."),
  BLOCKS_VERBS("blocks.verbs", TOTAL, "Direct and staged blocks that came by RDMA."),
  BYTES_TCP("bytes.tcp", TOTAL, "Direct and staged bytes that came by the `tcp` transport."),
  BLOCKS_TCP("blocks.tcp", TOTAL, "Direct and staged blocks that came by `tcp`."),
  BYTES_COPIED_TO_HEAP(
      "bytes.copiedToHeap",
      TOTAL,
      "Bytes that found no room in the pool, and waited on the heap because Spark is set to prefer that."),
  BYTES_OVERFLOWED(
      "bytes.overflowed",
      TOTAL,
      "Bytes that found no room in the pool, and waited in native memory."),
  BYTES_SPILLED("bytes.spilled", TOTAL, "Bytes of blocks so large that they waited on disk."),
  BLOCKS_CHECKED(
      "blocks.checked", TOTAL, "Blocks, local ones too, that were compared with Spark's checksum."),
  BLOCKS_UNCHECKED("blocks.unchecked", TOTAL, "Blocks that were not."),
  CHECKSUM_MISMATCHES("checksumMismatches", TOTAL, "Comparisons that failed."),
  READS("reads", TOTAL, "READs of any kind."),
  DIRECTORY_READS("reads.directory", TOTAL, "READs of owners' directories."),
  RETRIES("retries", TOTAL, "Blocks that were fetched again."),
  CONNECTS("connects", TOTAL, "Connections made to peers."),
  POOL_WAITS("pool.waits", TOTAL, "Times that a READ waited for a buffer."),
  OUTPUTS_OWN_WRITER("outputs.ownWriter", TOTAL, "Map tasks that used the plugin's writer."),
  OUTPUTS_SPARK_WRITER("outputs.sparkWriter", TOTAL, "Map tasks that used one of Spark's writers."),
  OUTPUTS_REGISTERED("outputs.registered", TOTAL, TRANSPORT, "Map outputs that were registered."),
  OUTPUTS_PAGED(
      "outputs.paged",
      TOTAL,
      TRANSPORT,
      "Those that were registered for on-demand paging, without being pinned."),
  OUTPUTS_UNREGISTERED(
      "outputs.unregistered", TOTAL, TRANSPORT, "Map outputs that were left to staging."),
  OUTPUTS_OVER_REGIONS(
      "outputs.overRegions",
      TOTAL,
      TRANSPORT,
      "Those that were left to staging for lack of regions."),
  OUTPUTS_OVER_DIRECTORY(
      "outputs.overDirectory",
      TOTAL,
      TRANSPORT,
      "Those that were left to staging for lack of room in the directory."),
  OUTPUTS_REFUSED(
      "outputs.refused",
      TOTAL,
      TRANSPORT,
      "Those that were left to staging because registering them failed."),
  OUTPUTS_LATE(
      "outputs.late",
      TOTAL,
      TRANSPORT,
      "Map outputs whose task went on before they were registered, because a device was slow."),
  REGISTERING_MICROS(
      "registering.micros",
      TOTAL,
      TRANSPORT,
      "The time taken to list and register map outputs, and to evict others for them, in microseconds."),
  OUTPUTS_TOLD(
      "outputs.toldService",
      TOTAL,
      TRANSPORT,
      "Map outputs that a host service was told of, again after each of its starts."),
  UNPINNED_BYTES(
      "unpinned.bytes",
      TOTAL,
      TRANSPORT,
      "Pinned bytes that were given up because the host ran short of memory."),
  EVICTIONS("evictions", TOTAL, TRANSPORT, "Shuffles whose registered outputs gave way to others."),
  STAGING_SERVED_BYTES(
      "staging.servedBytes", TOTAL, TRANSPORT, "Bytes copied into windows for peers."),
  STAGING_EXPIRED_LEASES(
      "staging.expiredLeases",
      TOTAL,
      TRANSPORT,
      "Windows taken back from a reducer that did not release them."),
  UNEXPECTED_ERRORS(
      "unexpectedErrors",
      TOTAL,
      "Logged exceptions that no fault of the network or a peer explains. Report these."),

  FALLBACKS_NO_TRANSPORT(
      "fallbacks.noTransport", FALLBACK, "The executor that reads them has no transport."),
  FALLBACKS_PEER_HAS_NO_TRANSPORT(
      "fallbacks.peerHasNoTransport",
      FALLBACK,
      "The peer has no transport, or none that the reader has."),
  FALLBACKS_ENCRYPTION(
      "fallbacks.encryption",
      FALLBACK,
      "Spark encrypts the network, and the shuffle files may be readable."),
  FALLBACKS_VERSION(
      "fallbacks.version", FALLBACK, "The peer runs another version of the protocol."),
  FALLBACKS_OWNER_ENDED(
      "fallbacks.ownerEnded",
      FALLBACK,
      "The executor that wrote them has ended, and no host service serves them."),
  FALLBACKS_UNREACHABLE(
      "fallbacks.unreachable",
      FALLBACK,
      "The peer's endpoint record cannot be had, or no connection can be made."),
  FALLBACKS_READ_FAILED(
      "fallbacks.readFailed", FALLBACK, "READs or staging requests kept failing."),
  FALLBACKS_SLOW("fallbacks.slow", FALLBACK, "The peer stayed very slow."),
  FALLBACKS_MISSING("fallbacks.missing", FALLBACK, "The peer cannot find the block."),
  FALLBACKS_UNSUPPORTED(
      "fallbacks.unsupported",
      FALLBACK,
      "Only Spark's reader handles this shuffle, such as a push-merged one."),

  SPARK_WRITER_DISABLED(
      "sparkWriter.disabled", WRITER, "spark.shuffle.rdma.writer.enabled is false."),
  SPARK_WRITER_ENCRYPTION(
      "sparkWriter.encryption",
      WRITER,
      "spark.io.crypto.cipher.transformation is not AES in counter mode."),
  SPARK_WRITER_CODEC(
      "sparkWriter.codec",
      WRITER,
      "spark.io.compression.codec is none of Spark's own, or spark.io.compression.lz4.blockSize is out of range."),
  SPARK_WRITER_STORAGE(
      "sparkWriter.storage",
      WRITER,
      "spark.shuffle.sort.io.plugin.class keeps shuffle files its own way."),
  SPARK_WRITER_INTERNALS(
      "sparkWriter.internals",
      WRITER,
      "This Spark reports or encrypts map outputs in an unknown way."),
  SPARK_WRITER_SERIALIZER(
      "sparkWriter.serializer",
      WRITER,
      "The shuffle does not combine on the map side, and its serializer is neither SQL's nor Kryo with its automatic reset."),
  SPARK_WRITER_PARTITIONS(
      "sparkWriter.partitions",
      WRITER,
      "The shuffle does not combine on the map side, and has more than 20,000 partitions, with less than 16 KiB of a task's heap for each."),
  SPARK_WRITER_COMBINES(
      "sparkWriter.combines",
      WRITER,
      "The shuffle combines on the map side, and either sorts its keys there or spark.shuffle.rdma.combiner.enabled is false."),
  SPARK_WRITER_PUSH("sparkWriter.push", WRITER, "spark.shuffle.push.enabled is on."),

  PINNED_BYTES(
      "pinned.bytes",
      LEVEL,
      TRANSPORT,
      "The size of the pinned map outputs, charged once for each device."),
  PINNED_BUDGET("pinned.budget", LEVEL, TRANSPORT, "The bound on `pinned.bytes`."),
  PAGED_BYTES(
      "paged.bytes",
      LEVEL,
      TRANSPORT,
      "The size of the map outputs that are mapped for on-demand paging."),
  OUTPUT_BYTES(
      "output.bytes",
      LEVEL,
      TRANSPORT,
      "What `pinned.bytes` would be if every live map output were pinned."),
  OUTPUT_BYTES_PEAK(
      "output.peakBytes",
      LEVEL,
      TRANSPORT,
      "The highest `output.bytes` so far, and so a pin budget that would have been enough."),
  POOL_USED_BYTES("pool.usedBytes", LEVEL, TRANSPORT, "The part of the pool that is in use."),
  POOL_BYTES("pool.bytes", LEVEL, TRANSPORT, "The pool's size."),
  DIRECTORY_BYTES("directory.bytes", LEVEL, TRANSPORT, "The directory's size."),
  REGIONS("regions", LEVEL, TRANSPORT, "Regions of map outputs and of the directory."),
  STAGING_LEASES("staging.leases", LEVEL, TRANSPORT, "Windows that reducers hold."),
  CONNECTIONS_OUTGOING("connections.outgoing", LEVEL, TRANSPORT, "Open connections to owners."),
  CONNECTIONS_ACCEPTED("connections.accepted", LEVEL, TRANSPORT, "Open connections from reducers."),
  OPEN_FILES("openFiles", LEVEL, "Shuffle files that are kept open."),

  READ_LATENCY_P50(
      "readLatency.p50Micros", QUANTILE, "The median time of a chain of READs, in microseconds."),
  READ_LATENCY_P99(
      "readLatency.p99Micros", QUANTILE, "The time that 99% of the chains stay within.");

  /** How a counter changes, and so how the driver combines those of its executors. */
  public enum Kind {
    /** Grows for an executor's life. */
    TOTAL,
    /** A total of the blocks that took the fallback for one cause. */
    FALLBACK,
    /** A total of the map tasks that used Spark's writer for one reason. */
    WRITER,
    /** Says how things stand, and ends with its executor. */
    LEVEL,
    /** Cannot be added up, so the worst one counts. */
    QUANTILE
  }

  /** Who has a counter: every executor, those with a transport, or only the driver. */
  public enum Scope {
    ALL,
    TRANSPORT,
    DRIVER
  }

  private static final Map<String, Counter> BY_NAME =
      Arrays.stream(values()).collect(Collectors.toMap(Counter::toString, counter -> counter));

  private final String label;
  public final Kind kind;
  public final Scope scope;
  public final String meaning;

  Counter(String label, Kind kind, String meaning) {
    this(label, kind, Scope.ALL, meaning);
  }

  Counter(String label, Kind kind, Scope scope, String meaning) {
    this.label = label;
    this.kind = kind;
    this.scope = scope;
    this.meaning = meaning;
  }

  /** A name that only another release knows counts as a total. */
  public static Kind kindOf(String name) {
    Counter counter = BY_NAME.get(name);
    return counter == null ? Kind.TOTAL : counter.kind;
  }

  /** Null for a name that only another release knows. */
  public static @Nullable Counter named(String name) {
    return BY_NAME.get(name);
  }

  /** The name that users see. */
  @Override
  public String toString() {
    return label;
  }
}
