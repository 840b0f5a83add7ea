package io.rdmashuffle.it.features;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** The tasks that end while it is open, as Spark reports them. */
final class TaskLog extends SparkListener implements AutoCloseable {
  private final JavaSparkContext context;
  private final Queue<SparkListenerTaskEnd> ended = new ConcurrentLinkedQueue<>();

  TaskLog(JavaSparkContext context) {
    this.context = context;
    drain();
    context.sc().addSparkListener(this);
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd task) {
    ended.add(task);
  }

  Stream<SparkListenerTaskEnd> tasks() {
    drain();
    return ended.stream();
  }

  long endedWith(Class<?> reason) {
    return tasks().filter(task -> reason.isInstance(task.reason())).count();
  }

  long maps() {
    return tasks().filter(task -> task.taskType().equals("ShuffleMapTask")).count();
  }

  /** A sum over the tasks that succeeded. */
  long read(ToLongFunction<ShuffleReadMetrics> metric) {
    return tasks()
        .filter(task -> task.taskInfo().successful())
        .mapToLong(task -> metric.applyAsLong(task.taskMetrics().shuffleReadMetrics()))
        .sum();
  }

  @Override
  public void close() {
    context.sc().removeSparkListener(this);
  }

  private void drain() {
    try {
      context.sc().listenerBus().waitUntilEmpty(TimeUnit.MINUTES.toMillis(2));
    } catch (TimeoutException e) {
      throw new AssertionError("Spark's listeners are stuck", e);
    }
  }
}
