package io.rdmashuffle.util;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A cache bounded by weight. Spark's own Guava has another package in each Spark line. */
public final class WeightedLruCache<K, V> {
  private record Weighed<V>(V value, long weight) {}

  private final Map<K, Weighed<V>> entries = new LinkedHashMap<>(16, 0.75f, true);
  private final long maxWeight;
  private long weight;

  public WeightedLruCache(long maxWeight) {
    this.maxWeight = maxWeight;
  }

  public @Nullable V get(K key) {
    Weighed<V> entry = entries.get(key);
    return entry == null ? null : entry.value;
  }

  public void put(K key, V value, long itsWeight) {
    remove(key);
    entries.put(key, new Weighed<>(value, itsWeight));
    weight += itsWeight;
    while (weight > maxWeight && entries.size() > 1) {
      remove(entries.keySet().iterator().next());
    }
  }

  public void remove(K key) {
    Weighed<V> entry = entries.remove(key);
    weight -= entry == null ? 0 : entry.weight;
  }

  public void removeIf(Predicate<K> unwanted) {
    entries.keySet().stream().filter(unwanted).toList().forEach(this::remove);
  }
}
