package org.apache.spark.shuffle.rdma.decode;

import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;

/**
 * Lets an executor's tasks share their shuffle's Kryo serializer. Each task gets a copy of it with
 * an empty pool, and setting up one Kryo can take longer than a short task's records. The pool
 * holds its Kryos softly, so they give way when the heap runs short. Thread-safe.
 */
public final class SharedKryo {
  private static final int MAX_SHUFFLES = 16;

  /** A Kryo finds classes through the loader of the task that made it. */
  private record User(int shuffleId, @Nullable ClassLoader loader) {}

  /** The one that was used last comes last. */
  private final Map<User, Serializer> serializers = new LinkedHashMap<>(MAX_SHUFFLES, 0.75f, true);

  /** Call on the task's thread. Any other serializer may count for its task, and stays its own. */
  public synchronized Serializer serializerOf(ShuffleDependency<?, ?, ?> dependency) {
    Serializer own = dependency.serializer();
    if (own.getClass() != KryoSerializer.class) {
      return own;
    }
    User user = new User(dependency.shuffleId(), Thread.currentThread().getContextClassLoader());
    Serializer shared = serializers.computeIfAbsent(user, unused -> own);
    if (serializers.size() > MAX_SHUFFLES) {
      serializers.remove(serializers.keySet().iterator().next());
    }
    return shared;
  }

  public synchronized void forget(int shuffleId) {
    serializers.keySet().removeIf(user -> user.shuffleId == shuffleId);
  }
}
