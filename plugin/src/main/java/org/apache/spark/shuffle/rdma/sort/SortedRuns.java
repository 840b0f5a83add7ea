package org.apache.spark.shuffle.rdma.sort;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.collection.Spillable;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/**
 * One task's records as sorted runs, of which all but the last are on disk. Spark's {@link
 * Spillable} asks for execution memory and says when to spill, as it does for Spark's own
 * collections. While the runs are read, another consumer of the task, on any thread, can have the
 * last one spilled too.
 */
public final class SortedRuns extends Spillable<RecordBuffer> implements AutoCloseable {
  private final TaskContext task;
  private final Serializer serializer;
  private final SpilledRuns spills;
  private final LastRun lastRun = new LastRun();

  /** For the task's peak memory, Spark's sorter measures after each record, and its map before. */
  private final boolean peakHasLastRecord;

  private @Nullable SerializerInstance spillSerializer;
  private boolean finished;

  private SortedRuns(
      TaskContext task, Serializer serializer, SpilledRuns spills, boolean peakHasLastRecord) {
    super(task.taskMemoryManager());
    this.task = task;
    this.serializer = serializer;
    this.spills = spills;
    this.peakHasLastRecord = peakHasLastRecord;
    task.addTaskCompletionListener(new TaskEnd(new WeakReference<>(this), spills));
  }

  /**
   * It neither holds nor drops the records in memory. A task may abandon thousands of results, and
   * a lazy collection may read one after its task has ended. Spark itself holds whatever has
   * execution memory.
   */
  private record TaskEnd(WeakReference<SortedRuns> runs, SpilledRuns spills)
      implements TaskCompletionListener {
    @Override
    public void onTaskCompletion(TaskContext ended) {
      SortedRuns held = runs.get();
      if (held != null) {
        held.releaseMemory();
      }
      spills.close();
    }
  }

  /** Its spills have the shuffle's serializer, and obey {@code spark.shuffle.compress}. */
  public static SortedRuns asSparksSorter(SparkEnv env, TaskContext task, Serializer serializer) {
    return new SortedRuns(
        task, serializer, new SpilledRuns(env, DiskBlockManager::createTempShuffleBlock), true);
  }

  /** Its spills have the default serializer, and obey {@code spark.shuffle.spill.compress}. */
  public static SortedRuns asSparksMap(SparkEnv env, TaskContext task) {
    return new SortedRuns(
        task,
        env.serializer(),
        new SpilledRuns(env, DiskBlockManager::createTempLocalBlock),
        false);
  }

  /** Takes all the records, and gives at least one run. Call it once. */
  public List<Iterator<Tuple2<?, ?>>> of(
      scala.collection.Iterator<Product2<Object, Object>> records, Supplier<RecordBuffer> buffers) {
    RecordBuffer buffer = buffers.get();
    long bytes = 0;
    long peakBytes = records.hasNext() ? buffer.estimatedBytes() : 0;
    while (records.hasNext()) {
      peakBytes = Math.max(peakBytes, bytes);
      if (maybeSpill(buffer, bytes)) {
        buffer = buffers.get();
      }
      Product2<Object, Object> record = records.next();
      buffer.add(record._1(), record._2());
      addElementsRead();
      bytes = buffer.estimatedBytes();
    }
    task.taskMetrics().incMemoryBytesSpilled(memoryBytesSpilled());
    List<Iterator<Tuple2<?, ?>>> runs = new ArrayList<>(spills.all());
    lastRun.start(runs.isEmpty() ? buffer.whole() : buffer.sorted());
    runs.add(lastRun);
    task.taskMetrics().incPeakExecutionMemory(Math.max(peakBytes, peakHasLastRecord ? bytes : 0));
    return runs;
  }

  /** What has been made of the runs, for a task that may not close this. */
  public scala.collection.Iterator<Object> closingAfter(Iterator<Tuple2<?, ?>> merged) {
    return new Result(merged);
  }

  @Override
  public void spill(RecordBuffer buffer) {
    if (spillSerializer == null) {
      spillSerializer = serializer.newInstance();
    }
    write(buffer.sorted(), spillSerializer);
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

  /** Frees the memory and the files. */
  @Override
  public void close() {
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
            "Records were lost when they could not be spilled. Check the space in spark.local.dir.");
      }
      Tuple2<?, ?> record = records.next();
      hasNext = records.hasNext();
      return record;
    }
  }

  private final class Result extends AbstractIterator<Object> {
    private final Iterator<Tuple2<?, ?>> sorted;

    Result(Iterator<Tuple2<?, ?>> sorted) {
      this.sorted = sorted;
    }

    @Override
    public boolean hasNext() {
      boolean more = sorted.hasNext();
      if (!more) {
        close();
      }
      return more;
    }

    @Override
    public Object next() {
      return sorted.next();
    }
  }
}
