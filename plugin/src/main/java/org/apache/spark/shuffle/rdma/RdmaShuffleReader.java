package org.apache.spark.shuffle.rdma;

import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Deserializes a task's blocks, and has Spark's own classes aggregate and sort the records. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class RdmaShuffleReader<K, C> implements ShuffleReader<K, C> {
  private final ExecutorShuffle shuffle;
  private final ShuffleDependency<?, ?, ?> dependency;
  private final TaskBlocks blocks;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;

  RdmaShuffleReader(
      ExecutorShuffle shuffle,
      ShuffleDependency<?, ?, ?> dependency,
      ReadRange range,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.shuffle = shuffle;
    this.dependency = dependency;
    this.blocks = new TaskBlocks(shuffle, dependency, range, context);
    this.context = context;
    this.metrics = metrics;
  }

  @Override
  public Iterator<Product2<K, C>> read() {
    BlockStreams streams = new BlockStreams(shuffle, blocks, context, metrics);
    Iterator records = new Records(streams, dependency.serializer());
    Iterator result = sortedAndCombined(records);
    return result == records ? records : new InterruptibleIterator<>(context, result);
  }

  private Iterator sortedAndCombined(Iterator records) {
    Iterator combined = records;
    if (dependency.aggregator().isDefined()) {
      Aggregator aggregator = dependency.aggregator().get();
      combined =
          dependency.mapSideCombine()
              ? aggregator.combineCombinersByKey(records, context)
              : aggregator.combineValuesByKey(records, context);
    }
    if (dependency.keyOrdering().isEmpty()) {
      return combined;
    }
    return Sorters.create(context, dependency.keyOrdering(), dependency.serializer())
        .insertAllAndUpdateMetrics(combined);
  }

  /** One layer between the serializer and the task, where Spark's reader has five. */
  private final class Records extends AbstractIterator<Object> {
    private final BlockStreams streams;
    private final SerializerInstance serializer;
    private final @Nullable SqlRows sqlRows;
    private @Nullable Iterator<?> current;
    private boolean ended;

    Records(BlockStreams streams, Serializer serializer) {
      this.streams = streams;
      this.serializer = serializer.newInstance();
      this.sqlRows = SqlRows.replacing(serializer);
    }

    @Override
    public boolean hasNext() {
      context.killTaskIfInterrupted();
      return (current != null && current.hasNext()) || advance() != null;
    }

    @Override
    public Object next() {
      Iterator<?> source = current != null && current.hasNext() ? current : advance();
      if (source == null) {
        throw new NoSuchElementException("The shuffle has no more records");
      }
      Object record = source.next();
      metrics.incRecordsRead(1);
      return record;
    }

    private @Nullable Iterator<?> advance() {
      current = null;
      while (!ended) {
        InputStream stream = streams.next();
        if (stream == null) {
          ended = true;
          context.taskMetrics().mergeShuffleReadMetrics();
        } else {
          Iterator<?> records =
              sqlRows != null
                  ? sqlRows.from(stream)
                  : serializer.deserializeStream(stream).asKeyValueIterator();
          if (records.hasNext()) {
            current = records;
            return records;
          }
        }
      }
      return null;
    }
  }
}
