package io.rdmashuffle.fetch;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A cache bounded by weight. Spark's own Guava has another package in each Spark line. */
final class Lru<K, V> {
  private record Weighed<V>(V value, long weight) {}

  private final Map<K, Weighed<V>> entries = new LinkedHashMap<>(16, 0.75f, true);
  private final long maxWeight;
  private long weight;

  Lru(long maxWeight) {
    this.maxWeight = maxWeight;
  }

  @Nullable V get(K key) {
    Weighed<V> entry = entries.get(key);
    return entry == null ? null : entry.value;
  }

  void put(K key, V value, long itsWeight) {
    remove(key);
    entries.put(key, new Weighed<>(value, itsWeight));
    weight += itsWeight;
    while (weight > maxWeight && entries.size() > 1) {
      remove(entries.keySet().iterator().next());
    }
  }

  void remove(K key) {
    Weighed<V> entry = entries.remove(key);
    weight -= entry == null ? 0 : entry.weight;
  }

  void removeIf(Predicate<K> unwanted) {
    entries.keySet().stream().filter(unwanted).toList().forEach(this::remove);
  }
}
