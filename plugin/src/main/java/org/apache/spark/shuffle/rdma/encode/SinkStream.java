package org.apache.spark.shuffle.rdma.encode;

import java.io.IOException;
import java.io.OutputStream;

/** A method as a stream, for codecs and serializers. Flushing and closing it do nothing. */
public final class SinkStream extends OutputStream {
  @FunctionalInterface
  public interface Sink {
    void write(byte[] bytes, int offset, int length) throws IOException;
  }

  private final Sink sink;

  public SinkStream(Sink sink) {
    this.sink = sink;
  }

  @Override
  public void write(int oneByte) throws IOException {
    sink.write(new byte[] {(byte) oneByte}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    sink.write(bytes, offset, length);
  }
}
