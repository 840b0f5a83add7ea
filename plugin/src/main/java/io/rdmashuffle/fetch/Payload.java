package io.rdmashuffle.fetch;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The bytes of a delivery's blocks, one after the other. Its delivery serialises the calls. */
public interface Payload {
  /** Some of the bytes from an offset on, at least one. The view is good until the next call. */
  ByteBuffer from(long offset) throws IOException;

  /** Called once. */
  void release();
}
