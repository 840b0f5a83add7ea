package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Runs one stream of a relocatable serializer, and turns it to each record's partition. */
final class SerializerAppender extends OutputStream implements RecordAppender {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  private final PartitionBuffers buffers;
  private final SerializationStream stream;
  private int partition;
  private boolean closed;

  SerializerAppender(PartitionBuffers buffers, SerializerInstance serializer) {
    this.buffers = buffers;
    this.stream = serializer.serializeStream(this);
  }

  @Override
  public void append(int to, Object key, Object value) {
    partition = to;
    stream.writeKey(key, ANY);
    stream.writeValue(value, ANY);
    stream.flush();
  }

  @Override
  public void write(int oneByte) throws IOException {
    write(new byte[] {(byte) oneByte}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    // All that a closing stream can still hold is part of a record that failed.
    if (!closed) {
      buffers.append(partition, bytes, offset, length);
    }
  }

  /** The stream closes this in turn. */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      stream.close();
    }
  }
}
