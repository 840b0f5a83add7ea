package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.LongConsumer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.combine.MapSideCombiner;
import org.apache.spark.shuffle.rdma.encode.BlockEncoder;
import org.apache.spark.shuffle.rdma.encode.SinkStream;
import scala.Tuple2;

/**
 * Writes what a combiner holds. Its records come partition by partition, so each block can have a
 * stream of any serializer, and no more than one frame waits in memory. For one thread.
 */
final class CombinedOutput implements HeldOutput {
  private final MapSideCombiner combiner;
  private final SerializerInstance serializer;
  private final BlockEncoder encoder;
  private final LongConsumer onRecords;
  private OutputStream file = OutputStream.nullOutputStream();
  private byte[] frame = {};
  private int frameLength;
  private int partition;
  private long diskNanos;

  /** {@code onRecords} is told how many records each block had. */
  CombinedOutput(
      MapSideCombiner combiner,
      SerializerInstance serializer,
      BlockEncoder encoder,
      LongConsumer onRecords) {
    this.combiner = combiner;
    this.serializer = serializer;
    this.encoder = encoder;
    this.onRecords = onRecords;
  }

  @Override
  public boolean isEmpty() {
    return combiner.isEmpty();
  }

  @Override
  public void writeTo(File data) throws IOException {
    FileAppender out = new FileAppender(data, FileAppender.newBuffer());
    try (out) {
      file = out;
      for (partition = 0; partition < encoder.partitions(); partition++) {
        if (combiner.has(partition)) {
          onRecords.accept(serialize(combiner.recordsOf(partition)));
          encodeFrame(true);
        }
      }
    }
    diskNanos = out.flushNanos();
  }

  private long serialize(Iterator<Tuple2<?, ?>> records) {
    long count = 0;
    try (SerializationStream stream = serializer.serializeStream(new SinkStream(this::append))) {
      for (; records.hasNext(); count++) {
        Tuple2<?, ?> record = records.next();
        stream.writeKey(record._1(), SerializerAppender.ANY);
        stream.writeValue(record._2(), SerializerAppender.ANY);
      }
    }
    return count;
  }

  /** A full frame waits for more bytes, so that the last of them can end the codec's stream. */
  private void append(byte[] bytes, int offset, int length) throws IOException {
    int most = encoder.codec.frameBytes();
    for (int done = 0; done < length; ) {
      if (frameLength == most) {
        encodeFrame(false);
      }
      int count = Math.min(length - done, most - frameLength);
      if (frame.length < frameLength + count) {
        frame = Arrays.copyOf(frame, Math.min(most, 2 * (frameLength + count)));
      }
      System.arraycopy(bytes, offset + done, frame, frameLength, count);
      frameLength += count;
      done += count;
    }
  }

  private void encodeFrame(boolean last) throws IOException {
    if (frameLength > 0) {
      encoder.encode(partition, frame, frameLength, last, file);
    }
    frameLength = 0;
  }

  @Override
  public long diskNanos() {
    return diskNanos;
  }
}
