package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.encode.SinkStream;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Runs one stream of a relocatable serializer, and turns it to each record's partition. */
final class SerializerAppender implements RecordAppender {
  static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  private final PartitionBuffers buffers;
  private final SerializationStream stream;
  private int partition;
  private boolean closed;

  SerializerAppender(PartitionBuffers buffers, SerializerInstance serializer) {
    this.buffers = buffers;
    this.stream = serializer.serializeStream(new SinkStream(this::write));
  }

  @Override
  public void append(int to, Object key, Object value) {
    partition = to;
    stream.writeKey(key, ANY);
    stream.writeValue(value, ANY);
    stream.flush();
  }

  private void write(byte[] bytes, int offset, int length) throws IOException {
    // All that a closing stream can still hold is part of a record that failed.
    if (!closed) {
      buffers.append(partition, bytes, offset, length);
    }
  }

  @Override
  public void close() {
    closed = true;
    stream.close();
  }
}
