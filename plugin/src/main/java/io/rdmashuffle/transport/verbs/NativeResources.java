package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.ArrayDeque;

/** Native objects that are released together, the newest first. For one thread at a time. */
final class NativeResources implements AutoCloseable {
  private static final Log LOG = Log.of(NativeResources.class);

  interface Release<T> {
    void release(T resource) throws IOException;
  }

  private final ArrayDeque<Runnable> releases = new ArrayDeque<>();

  <T> T add(T resource, Release<T> release) {
    releases.push(() -> release(resource, release));
    return resource;
  }

  /** Logs a failure, about which nothing more can be done. Returns whether all went well. */
  static <T> boolean release(T resource, Release<T> release) {
    try {
      release.release(resource);
      return true;
    } catch (IOException e) {
      LOG.warn("release", "Cannot release an RDMA resource: " + e.getMessage());
      return false;
    }
  }

  /** Closing twice is harmless. */
  @Override
  public void close() {
    while (!releases.isEmpty()) {
      LOG.guard(releases.pop());
    }
  }
}
