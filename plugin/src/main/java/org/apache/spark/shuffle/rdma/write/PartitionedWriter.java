package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.rdma.cipher.BlockEncryptor;
import org.apache.spark.shuffle.rdma.cipher.IoEncryption;
import org.apache.spark.shuffle.rdma.combine.MapSideCombiner;
import org.apache.spark.shuffle.rdma.compat.MapStatuses;
import org.apache.spark.shuffle.rdma.encode.BlockEncoder;
import org.apache.spark.shuffle.rdma.encode.FrameEncoder;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.shuffle.rdma.sort.SortedRuns;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Writes a map output in Spark's format, from buffers by partition or from the combiner. It leaves
 * no file behind unless it has committed, whatever ends it.
 */
public final class PartitionedWriter<K, V> extends ShuffleWriter<K, V> {
  private static final Log LOG = Log.of(PartitionedWriter.class);

  /**
   * After a spill, the serialized writer has all of its output on disk twice, so partitions can
   * share files. The bypass writer has only one partition twice, and a file for each.
   */
  private static final int MAX_SHARED_SPILL_FILES = 32;

  private static final int RECORDS_BETWEEN_REPORTS = 4096;

  private final WriteServices services;
  private final ShuffleDependency<?, ?, ?> dependency;
  private final WritePlan.Ours plan;
  private final Serializer serializer;
  private final int partitions;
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
      WritePlan.Ours plan,
      ShuffleDependency<?, ?, ?> dependency,
      Serializer serializer,
      long mapId,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics)
      throws ReflectiveOperationException {
    this.services = services;
    this.dependency = dependency;
    this.plan = plan;
    this.serializer = serializer;
    this.partitions = dependency.partitioner().numPartitions();
    this.mapId = mapId;
    this.task = task;
    this.metrics = metrics;
    this.statuses = new MapStatuses(dependency);
    this.dataSize =
        plan.records() == WritePlan.Records.SQL_ROWS ? SqlRowAppender.dataSizeOf(serializer) : null;
  }

  /** Null where the plan is for one of Spark's writers. Counts either way. */
  public static <K, V> @Nullable PartitionedWriter<K, V> ifSuitable(
      WriteServices services,
      BaseShuffleHandle<?, ?, ?> handle,
      long mapId,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics) {
    Serializer serializer = services.kryo().serializerOf(handle.dependency());
    WritePlan plan =
        WritePlan.of(
            services.spark(),
            services.format(),
            services.taskHeapBytes(),
            WritePlan.Shuffle.of(handle, serializer));
    boolean lacksCipher =
        services.env().serializerManager().encryptionEnabled()
            && services.encryption().get() == null;
    if (plan instanceof WritePlan.Ours ours && !lacksCipher) {
      try {
        PartitionedWriter<K, V> writer =
            new PartitionedWriter<>(
                services, ours, handle.dependency(), serializer, mapId, task, metrics);
        services.counters().add(Counter.OUTPUTS_OWN_WRITER, 1);
        return writer;
      } catch (ReflectiveOperationException e) {
        LOG.warn("internals", "This Spark's internals differ, so its own writer runs: " + e);
      }
    }
    services.counters().add(Counter.OUTPUTS_SPARK_WRITER, 1);
    services
        .counters()
        .add(
            plan instanceof WritePlan.Sparks sparks
                ? sparks.reason()
                : Counter.SPARK_WRITER_INTERNALS,
            1);
    return null;
  }

  @Override
  @SuppressWarnings("unchecked")
  public void write(Iterator<Product2<K, V>> input) throws IOException {
    Iterator<Product2<Object, Object>> records =
        (Iterator<Product2<Object, Object>>) (Iterator<?>) input;
    try (BlockEncoder encoder = newEncoder()) {
      if (plan.memory() == WritePlan.Memory.COMBINER) {
        writeCombined(records, encoder);
      } else {
        writeEach(records, encoder);
      }
    } finally {
      if (index == null) {
        metrics.decRecordsWritten(reportedRecords);
      }
    }
  }

  @SuppressWarnings("unchecked")
  private void writeCombined(Iterator<Product2<Object, Object>> records, BlockEncoder encoder)
      throws IOException {
    try (SortedRuns runs = SortedRuns.asSparksSorter(services.env(), task, serializer)) {
      MapSideCombiner combiner =
          new MapSideCombiner(
              runs,
              (Aggregator<Object, Object, Object>) dependency.aggregator().get(),
              this::partitionToCombineIn,
              partitions,
              records);
      commit(
          new CombinedOutput(combiner, serializer.newInstance(), encoder, this::report), encoder);
    }
  }

  /** Where Spark combines, it does not ask a partitioner that has only one partition. */
  private int partitionToCombineIn(Object key, Object value) {
    int partition = partitions > 1 ? dependency.partitioner().getPartition(key) : 0;
    statuses.addRecord(partition, key, value);
    return partition;
  }

  private void writeEach(Iterator<Product2<Object, Object>> records, BlockEncoder encoder)
      throws IOException {
    // The bypass writer holds no records, and so has no use for the threshold.
    long mostInMemory = replacesBypass() ? Long.MAX_VALUE : services.spark().forceSpillRecords();
    try (PartitionBuffers buffers = newBuffers(encoder)) {
      try (RecordAppender appender = appenderTo(buffers)) {
        for (int count = RECORDS_BETWEEN_REPORTS; count == RECORDS_BETWEEN_REPORTS; ) {
          count = appendSome(records, buffers, appender, mostInMemory);
          report(count);
        }
      }
      commit(buffers, encoder);
    }
  }

  private int appendSome(
      Iterator<Product2<Object, Object>> records,
      PartitionBuffers buffers,
      RecordAppender appender,
      long mostInMemory)
      throws IOException {
    Partitioner partitioner = dependency.partitioner();
    int count = 0;
    for (; count < RECORDS_BETWEEN_REPORTS && records.hasNext(); count++) {
      Product2<Object, Object> record = records.next();
      Object key = record._1();
      Object value = record._2();
      int partition = partitioner.getPartition(key);
      buffers.startRecord(mostInMemory);
      appender.append(partition, key, value);
      statuses.addRecord(partition, key, value);
    }
    return count;
  }

  private void report(long records) {
    metrics.incRecordsWritten(records);
    reportedRecords += records;
  }

  private boolean replacesBypass() {
    return plan.memory() == WritePlan.Memory.BYPASS_HEAP;
  }

  private BlockEncoder newEncoder() throws IOException {
    IoEncryption encryption = services.encryption().get();
    return new BlockEncoder(
        partitions,
        FrameEncoder.of(services.format(), services.spark(), replacesBypass()),
        encryption == null ? null : new BlockEncryptor(encryption, partitions),
        services.format().newChecksums(partitions));
  }

  private PartitionBuffers newBuffers(BlockEncoder encoder) {
    SparkSettings spark = services.spark();
    SpillFiles spills =
        new SpillFiles(
            partitions,
            replacesBypass() ? partitions : MAX_SHARED_SPILL_FILES,
            () -> services.env().blockManager().diskBlockManager().createTempShuffleBlock()._2(),
            spark.copiesFilesInKernel());
    PageSource pages =
        replacesBypass()
            ? BypassPages.beside(encoder.codec, spark.fileBufferBytes())
            : new ExecutionPages(task, spark.forceSpillBytes());
    return new PartitionBuffers(encoder, pages, spills);
  }

  private RecordAppender appenderTo(PartitionBuffers buffers) {
    return plan.records() == WritePlan.Records.SQL_ROWS
        ? new SqlRowAppender(buffers, dataSize)
        : new SerializerAppender(buffers, serializer.newInstance());
  }

  private void commit(HeldOutput output, BlockEncoder encoder) throws IOException {
    index = OutputFiles.commit(services.resolver(), dependency.shuffleId(), mapId, output, encoder);
    metrics.incBytesWritten(Arrays.stream(encoder.lengths()).sum());
    metrics.incWriteTime(output.diskNanos());
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    boolean first = !stopped;
    stopped = true;
    return first && success
        ? Option.apply(
            statuses.statusOf(
                services.env().blockManager().shuffleServerId(), index().lengths(), mapId))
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
