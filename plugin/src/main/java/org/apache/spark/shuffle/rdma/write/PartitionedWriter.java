package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Log;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.rdma.compat.MapStatuses;
import org.apache.spark.shuffle.rdma.compat.UnsafeRows;
import org.apache.spark.shuffle.rdma.decode.KnownSerializers;
import org.apache.spark.shuffle.rdma.decode.SqlRowFormat;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Writes a map output in Spark's format, from buffers by partition. It leaves no file behind unless
 * it has committed, whatever ends it.
 */
public final class PartitionedWriter<K, V> extends ShuffleWriter<K, V> {
  private static final Log LOG = Log.of(PartitionedWriter.class);

  /** Beyond this, the arrays that it has for each partition outweigh what Spark's writer needs. */
  private static final int MAX_PARTITIONS = 20_000;

  private static final int RECORDS_BETWEEN_REPORTS = 4096;

  private final WriteServices services;
  private final ShuffleDependency<?, ?, ?> dependency;
  private final boolean takesExecutionMemory;
  private final long mapId;
  private final TaskContext task;
  private final ShuffleWriteMetricsReporter metrics;
  private final MapStatuses statuses;
  private final @Nullable AccumulatorV2<Object, Object> dataSize;
  private long reportedRecords;
  private @Nullable OutputIndex index;
  private boolean stopped;

  private PartitionedWriter(
      WriteServices services,
      BaseShuffleHandle<?, ?, ?> handle,
      long mapId,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics)
      throws ReflectiveOperationException {
    this.services = services;
    this.dependency = handle.dependency();
    this.takesExecutionMemory = handle instanceof SerializedShuffleHandle;
    this.mapId = mapId;
    this.task = task;
    this.metrics = metrics;
    this.statuses = new MapStatuses(dependency);
    this.dataSize =
        KnownSerializers.isSqlRows(dependency.serializer())
            ? UnsafeRows.dataSizeOf(dependency.serializer())
            : null;
  }

  /** Null where only Spark's writer can be exact, or this one does not pay. Counts either way. */
  public static <K, V> @Nullable PartitionedWriter<K, V> ifSuitable(
      WriteServices services,
      BaseShuffleHandle<?, ?, ?> handle,
      long mapId,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics) {
    PartitionedWriter<K, V> writer = null;
    try {
      writer =
          suits(services, handle, task)
              ? new PartitionedWriter<>(services, handle, mapId, task, metrics)
              : null;
    } catch (ReflectiveOperationException e) {
      LOG.warn("internals", "This Spark's internals differ, so its own writer runs: " + e);
    }
    services
        .counters()
        .add(writer != null ? Counter.OUTPUTS_OWN_WRITER : Counter.OUTPUTS_SPARK_WRITER, 1);
    return writer;
  }

  private static boolean suits(
      WriteServices services, BaseShuffleHandle<?, ?, ?> handle, TaskContext task) {
    ShuffleDependency<?, ?, ?> dependency = handle.dependency();
    Serializer serializer = dependency.serializer();
    // With off-heap memory, Spark's serialized writer takes none of the heap.
    boolean replaceable =
        handle instanceof BypassMergeSortShuffleHandle
            || (handle instanceof SerializedShuffleHandle
                && task.taskMemoryManager().getTungstenMemoryMode() == MemoryMode.ON_HEAP);
    return services.ownWriterEnabled()
        && replaceable
        && services.format().isJoinable()
        && services.spark().usesLocalDiskIo()
        && !dependency.shuffleMergeAllowed()
        && dependency.partitioner().numPartitions() <= MAX_PARTITIONS
        && KnownSerializers.concatenates(serializer)
        && (!KnownSerializers.isSqlRows(serializer) || SqlRowFormat.of(serializer) != null)
        && MapStatuses.arePossible();
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    try (PartitionBuffers buffers = newBuffers()) {
      try (RecordAppender appender = appenderTo(buffers)) {
        Partitioner partitioner = dependency.partitioner();
        for (int count = RECORDS_BETWEEN_REPORTS; count == RECORDS_BETWEEN_REPORTS; ) {
          count = appendSome(records, partitioner, appender);
          metrics.incRecordsWritten(count);
          reportedRecords += count;
        }
      }
      commit(buffers);
    } finally {
      if (index == null) {
        metrics.decRecordsWritten(reportedRecords);
      }
    }
  }

  private int appendSome(
      Iterator<Product2<K, V>> records, Partitioner partitioner, RecordAppender appender)
      throws IOException {
    int count = 0;
    for (; count < RECORDS_BETWEEN_REPORTS && records.hasNext(); count++) {
      Product2<K, V> record = records.next();
      Object key = record._1();
      Object value = record._2();
      int partition = partitioner.getPartition(key);
      appender.append(partition, key, value);
      statuses.addRecord(partition, key, value);
    }
    return count;
  }

  private PartitionBuffers newBuffers() {
    int partitions = dependency.partitioner().numPartitions();
    FrameEncoder encoder =
        FrameEncoder.of(services.format(), services.spark(), partitions, !takesExecutionMemory);
    WriterMemory memory =
        takesExecutionMemory
            ? new WriterMemory.Execution(task)
            : WriterMemory.ofBypass(encoder.bypassBytesPerPartition());
    Supplier<File> spillFile =
        () -> services.blockManager().diskBlockManager().createTempShuffleBlock()._2();
    SpillFiles spills =
        new SpillFiles(partitions, spillFile, services.spark().copiesFilesInKernel());
    return new PartitionBuffers(
        partitions, encoder, memory, spills, services.format().newChecksums(partitions));
  }

  private RecordAppender appenderTo(PartitionBuffers buffers) {
    return KnownSerializers.isSqlRows(dependency.serializer())
        ? new SqlRowAppender(buffers, dataSize)
        : new SerializerAppender(buffers, dependency.serializer().newInstance());
  }

  /** An empty output has no data file, as with Spark's writers. */
  private void commit(PartitionBuffers buffers) throws IOException {
    IndexShuffleBlockResolver resolver = services.resolver();
    int shuffleId = dependency.shuffleId();
    File data =
        buffers.isEmpty() ? null : resolver.createTempFile(resolver.getDataFile(shuffleId, mapId));
    try {
      if (data != null) {
        buffers.writeTo(data);
      }
      long bytes = Arrays.stream(buffers.lengths()).sum();
      // If another attempt has committed first, Spark overwrites both arrays with that one's.
      OutputIndex written =
          new OutputIndex(buffers.lengths(), data == null ? new long[0] : buffers.checksums());
      resolver.writeMetadataFileAndCommit(
          shuffleId, mapId, written.lengths(), written.checksums(), data);
      index = written;
      metrics.incBytesWritten(bytes);
      metrics.incWriteTime(buffers.diskNanos());
    } finally {
      if (index == null && data != null && data.exists() && !data.delete()) {
        LOG.warn("delete", "Cannot delete " + data);
      }
    }
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    boolean first = !stopped;
    stopped = true;
    return first && success
        ? Option.apply(
            statuses.statusOf(services.blockManager().shuffleServerId(), index().lengths(), mapId))
        : Option.empty();
  }

  @Override
  public long[] getPartitionLengths() {
    return index().lengths();
  }

  /** What has been committed. */
  public OutputIndex index() {
    return Objects.requireNonNull(index, "Nothing has been written");
  }
}
