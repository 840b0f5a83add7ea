package org.apache.spark.shuffle.rdma.read;

import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.rdma.decode.BlockDecoder;
import scala.Product2;
import scala.collection.Iterator;

/** Puts one task's way together: block sources, the decoder, then aggregation and sorting. */
public final class RdmaShuffleReader<K, C> implements ShuffleReader<K, C> {
  private final ReadServices services;
  private final ShuffleDependency<?, ?, ?> dependency;
  private final TrackedBlocks blocks;
  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;

  public RdmaShuffleReader(
      ReadServices services,
      ShuffleDependency<?, ?, ?> dependency,
      ReadRange range,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    this.services = services;
    this.dependency = dependency;
    this.blocks = new TrackedBlocks(services, dependency, range, task);
    this.task = task;
    this.metrics = metrics;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Iterator<Product2<K, C>> read() {
    BlockDecoder decoder =
        new BlockDecoder(
            services.env().serializerManager(),
            services.format(),
            services.encryption().get(),
            services.kryo().serializerOf(dependency),
            services.ownDecoderEnabled());
    MergedBlockSource source = new MergedBlockSource(services, blocks, task, metrics);
    BatchCursor cursor =
        new BatchCursor(source, decoder, blocks, new FetchFailures(services, blocks), task);
    RecordIterator records = new RecordIterator(cursor, task, metrics);
    source.start();
    Iterator<?> result = CombineAndSort.apply(services, dependency, records, task);
    return (Iterator<Product2<K, C>>)
        (result == records ? records : new InterruptibleIterator<>(task, result));
  }
}
