package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.transport.spi.Transport.Registration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The regions that one domain's peers can reach, by key. Keys count up. One comes round again only
 * after 2^32 others, and then with other addresses, so a stale range never matches. Thread-safe.
 */
final class RegionTable implements Transport.DeviceDomain {
  private static final int NO_KEY = 0;

  private final Map<Integer, ServedRegion> regions = new ConcurrentHashMap<>();
  private final AtomicInteger lastKey = new AtomicInteger();

  @Override
  public Registration register(Memory memory, long iova, Access access) {
    if (access == Access.LOCAL) {
      return new Registration(NO_KEY, NO_KEY, () -> {});
    }
    ServedRegion region = new ServedRegion(memory, iova, access);
    while (true) {
      int key = lastKey.incrementAndGet();
      if (key != NO_KEY && regions.putIfAbsent(key, region) == null) {
        return new Registration(key, key, () -> revoke(key));
      }
    }
  }

  /** The region with this key, if the range lies inside it. */
  @Nullable ServedRegion find(int key, long address, int length) {
    ServedRegion region = regions.get(key);
    return region != null && region.contains(address, length) ? region : null;
  }

  private void revoke(int key) {
    ServedRegion region = regions.remove(key);
    if (region != null) {
      region.revoke();
    }
  }
}
