package io.rdmashuffle.it.jobs;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageStatus;

/** Lets a driver look inside its executors, without a shuffle. */
public final class Executors {
  /** Named, not linked, so that stock Spark runs these jobs without the plugin's jar. */
  public static final String RDMA_MANAGER = "org.apache.spark.shuffle.rdma.RdmaShuffleManager";

  public static final String RDMA_PLUGIN = "org.apache.spark.shuffle.rdma.RdmaShufflePlugin";

  private static final Duration DEADLINE = Duration.ofMinutes(10);
  private static final Duration PAUSE = Duration.ofMillis(100);
  private static final int REMEMBERED_CALLS = 64;

  /** In an executor: the latest calls, oldest first, since several tasks of one may land here. */
  private static final Map<String, FutureTask<?>> CALLS = new LinkedHashMap<>();

  private Executors() {}

  /** All the CPU time of the executors and their Python workers, in steps of 10 ms for each. */
  public static long cpuNanos(JavaSparkContext context) {
    return onEach(context, Executors::localCpuNanos).values().stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  private static long localCpuNanos() {
    ProcessHandle self = ProcessHandle.current();
    return Stream.concat(Stream.of(self), self.descendants())
        .flatMap(process -> process.info().totalCpuDuration().stream())
        .mapToLong(Duration::toNanos)
        .sum();
  }

  /** The ids of the executors that are alive now; in local mode, {@code driver}. */
  public static Set<String> live(JavaSparkContext context) {
    Set<String> ids = new TreeSet<>();
    for (StorageStatus status : context.env().blockManager().master().getStorageStatus()) {
      ids.add(status.blockManagerId().executorId());
    }
    if (!context.isLocal()) {
      // A block manager can register again while its executor is being killed, and then stays.
      ids.retainAll(schedulable(context));
    }
    return ids;
  }

  /** By reflection, since the type of Scala's Seq differs between Spark's builds. */
  private static Set<Object> schedulable(JavaSparkContext context) {
    try {
      Object ids = SparkContext.class.getMethod("getExecutorIds").invoke(context.sc());
      Set<Object> known = new HashSet<>();
      for (var each = ((scala.collection.Iterable<?>) ids).iterator(); each.hasNext(); ) {
        known.add(each.next());
      }
      return known;
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("This Spark does not list its executors", e);
    }
  }

  /** Waits until at least {@code count} executors are alive, for ten minutes at most. */
  public static void await(JavaSparkContext context, int count) {
    long start = System.nanoTime();
    while (live(context).size() < count) {
      if (context.sc().isStopped() || expired(start)) {
        throw new IllegalStateException(
            "Only %d of %d executors started; see their logs and the cluster's free resources"
                .formatted(live(context).size(), count));
      }
      LockSupport.parkNanos(PAUSE.toNanos());
    }
  }

  /** Has Spark end these executors, as dynamic allocation would, and waits for as many others. */
  public static void replace(JavaSparkContext context, Set<String> ids) {
    int count = live(context).size();
    ids.forEach(context.sc()::killAndReplaceExecutor);
    awaitReplacement(context, ids, count);
  }

  /** Waits until these executors have ended, and {@code count} are alive again. */
  public static void awaitReplacement(JavaSparkContext context, Set<String> ids, int count) {
    for (long start = System.nanoTime();
        !Collections.disjoint(live(context), ids);
        LockSupport.parkNanos(PAUSE.toNanos())) {
      if (expired(start)) {
        throw new IllegalStateException("Executors " + ids + " did not end");
      }
    }
    await(context, count);
  }

  /**
   * Runs {@code action} exactly once on every live executor.
   *
   * @return the results, which must be serializable, by executor id
   */
  public static <T> Map<String, T> onEach(
      JavaSparkContext context, SerializableSupplier<T> action) {
    String call = UUID.randomUUID().toString();
    Map<String, T> results = new TreeMap<>();
    long start = System.nanoTime();
    // Task placement cannot be dictated through the Java API. Spark deals tasks out in turn, so one
    // round covers idle executors; busy ones are caught by further rounds.
    while (true) {
      Set<String> live = live(context);
      if (results.keySet().containsAll(live)) {
        return results;
      }
      if (expired(start)) {
        throw new IllegalStateException(
            "Of executors %s only %s took a task".formatted(live, results.keySet()));
      }
      if (!results.isEmpty()) {
        LockSupport.parkNanos(PAUSE.toNanos());
      }
      context
          .parallelize(Collections.nCopies(live.size(), 0), live.size())
          .map(ignored -> pack(once(call, action)))
          .collect()
          .forEach(bytes -> results.putAll(unpack(bytes)));
    }
  }

  /** The plugin's counters, summed over the live executors. Empty for stock Spark. */
  public static Map<String, Long> counters(JavaSparkContext context) {
    return sum(onEach(context, Executors::localCounters).values());
  }

  /** The plugin's counters in this JVM. Empty for stock Spark. */
  @SuppressWarnings("unchecked")
  public static Map<String, Long> localCounters() throws ReflectiveOperationException {
    Object manager = SparkEnv.get().shuffleManager();
    boolean isOurs = manager.getClass().getName().equals(RDMA_MANAGER);
    if (!isOurs && !SparkEnv.get().conf().get("spark.plugins", "").contains(RDMA_PLUGIN)) {
      return new HashMap<>();
    }
    Class<?> entry = isOurs ? manager.getClass() : Class.forName(RDMA_PLUGIN);
    return new HashMap<>((Map<String, Long>) entry.getMethod("counters").invoke(manager));
  }

  /** Adds up values that have the same name. */
  public static Map<String, Long> sum(Iterable<Map<String, Long>> parts) {
    Map<String, Long> total = new TreeMap<>();
    parts.forEach(part -> part.forEach((name, value) -> total.merge(name, value, Long::sum)));
    return total;
  }

  /** How much each counter grew between two readings. */
  public static Map<String, Long> growth(Map<String, Long> before, Map<String, Long> after) {
    Map<String, Long> growth = new TreeMap<>(after);
    growth.replaceAll((name, value) -> value - before.getOrDefault(name, 0L));
    return growth;
  }

  @SuppressWarnings("unchecked")
  private static <T> T once(String call, SerializableSupplier<T> action) throws Exception {
    FutureTask<?> task;
    synchronized (CALLS) {
      task = CALLS.computeIfAbsent(call, id -> new FutureTask<>(action::get));
      if (CALLS.size() > REMEMBERED_CALLS) {
        CALLS.remove(CALLS.keySet().iterator().next());
      }
    }
    task.run();
    return (T) task.get();
  }

  /** Java serialization, because the job's own may be Kryo with registration required. */
  private static byte[] pack(Object result) {
    HashMap<String, Object> entry = new HashMap<>();
    entry.put(SparkEnv.get().executorId(), result);
    return SerializationUtils.serialize(entry);
  }

  @SuppressWarnings("unchecked")
  private static <T> Map<String, T> unpack(byte[] bytes) {
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return (Map<String, T>) in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("Cannot read an executor's result", e);
    }
  }

  private static boolean expired(long startNanos) {
    return System.nanoTime() - startNanos > DEADLINE.toNanos();
  }
}
