package io.rdmashuffle.fetch.buffer;

import io.rdmashuffle.transport.Region;
import java.nio.ByteBuffer;

/** Adjacent pages of the pool. Its zone takes it back once, when no device and no task uses it. */
public record PoolBuffer(Region region, int offset, ByteBuffer bytes) {
  public int length() {
    return bytes.capacity();
  }
}
