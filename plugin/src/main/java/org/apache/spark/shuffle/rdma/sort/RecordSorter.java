package org.apache.spark.shuffle.rdma.sort;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.collection.Spillable;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/**
 * Sorts one task's records by key. Spark's {@link Spillable} asks for execution memory and says
 * when to spill, as it does for Spark's own sorter. While the result is read, another consumer of
 * the task, on any thread, can have the rest spilled too.
 */
public final class RecordSorter extends Spillable<SortBuffer> {
  private final TaskContext task;
  private final Comparator<Object> ordering;
  private final Serializer serializer;
  private final SpilledRuns spills;
  private final LastRun lastRun = new LastRun();
  private @Nullable SerializerInstance spillSerializer;
  private boolean finished;

  public RecordSorter(
      SparkEnv env, TaskContext task, Comparator<Object> ordering, Serializer serializer) {
    super(task.taskMemoryManager());
    this.spills = new SpilledRuns(env);
    this.task = task;
    this.ordering = ordering;
    this.serializer = serializer;
    task.addTaskCompletionListener((TaskCompletionListener) ended -> finish());
  }

  public scala.collection.Iterator<Object> sort(
      scala.collection.Iterator<Product2<Object, Object>> records) {
    SortBuffer buffer = new SortBuffer();
    long peakBytes = 0;
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      addElementsRead();
      buffer.add(record._1(), record._2());
      long bytes = buffer.estimatedBytes();
      peakBytes = Math.max(peakBytes, bytes);
      if (maybeSpill(buffer, bytes)) {
        buffer = new SortBuffer();
      }
    }
    task.taskMetrics().incMemoryBytesSpilled(memoryBytesSpilled());
    task.taskMetrics().incPeakExecutionMemory(peakBytes);
    List<Iterator<Tuple2<?, ?>>> runs = new ArrayList<>(spills.all());
    lastRun.start(buffer.sorted(ordering));
    runs.add(lastRun);
    return new Result(runs.size() == 1 ? lastRun : new MergedRuns(runs, ordering));
  }

  @Override
  public void spill(SortBuffer buffer) {
    if (spillSerializer == null) {
      spillSerializer = serializer.newInstance();
    }
    write(buffer.sorted(ordering), spillSerializer);
  }

  @Override
  public boolean forceSpill() {
    return lastRun.moveToDisk();
  }

  private Iterator<Tuple2<?, ?>> write(Iterator<Tuple2<?, ?>> sorted, SerializerInstance instance) {
    SpilledRuns.Run run = spills.add(sorted, instance);
    task.taskMetrics().incDiskBytesSpilled(run.bytesOnDisk());
    return run;
  }

  private void finish() {
    if (!finished) {
      finished = true;
      lastRun.end();
      releaseMemory();
      spills.close();
    }
  }

  /** The records that were still in memory when the input ended. */
  private final class LastRun implements Iterator<Tuple2<?, ?>> {
    private Iterator<Tuple2<?, ?>> records = Collections.emptyIterator();
    private boolean inMemory;

    /** The consumer that asked for the spill may swallow its failure, but the records are gone. */
    private boolean lost;

    /** Only the reading thread changes it, so it can ask without the lock. */
    private boolean hasNext;

    synchronized void start(Iterator<Tuple2<?, ?>> sorted) {
      records = sorted;
      inMemory = true;
      hasNext = sorted.hasNext();
    }

    synchronized boolean moveToDisk() {
      if (!inMemory) {
        return false;
      }
      inMemory = false;
      task.taskMetrics().incMemoryBytesSpilled(getUsed());
      lost = true;
      // The reading thread may be using the other instance.
      records = write(records, serializer.newInstance());
      lost = false;
      return true;
    }

    synchronized void end() {
      records = Collections.emptyIterator();
      inMemory = false;
    }

    @Override
    public boolean hasNext() {
      return hasNext;
    }

    @Override
    public synchronized Tuple2<?, ?> next() {
      if (lost) {
        throw new IllegalStateException(
            "Sorted records were lost when they could not be spilled. Check the space in spark.local.dir.");
      }
      Tuple2<?, ?> record = records.next();
      hasNext = records.hasNext();
      return record;
    }
  }

  /** Frees the memory and the files at its end. */
  private final class Result extends AbstractIterator<Object> {
    private final Iterator<Tuple2<?, ?>> sorted;

    Result(Iterator<Tuple2<?, ?>> sorted) {
      this.sorted = sorted;
    }

    @Override
    public boolean hasNext() {
      boolean more = sorted.hasNext();
      if (!more) {
        finish();
      }
      return more;
    }

    @Override
    public Object next() {
      return sorted.next();
    }
  }
}
