package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.apache.spark.shuffle.rdma.compat.UnsafeRows;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/** Writes what SQL's row serializer would, a big-endian length and then the row, in one copy. */
final class SqlRowAppender implements RecordAppender {
  private static final VarHandle LENGTHS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private final PartitionBuffers buffers;
  private final @Nullable AccumulatorV2<Object, Object> dataSize;
  private final byte[] lengthBytes = new byte[Integer.BYTES];
  private long rowBytes;

  /** Adaptive execution plans from {@code dataSize}, which is the rows' total size. */
  SqlRowAppender(PartitionBuffers buffers, @Nullable AccumulatorV2<Object, Object> dataSize) {
    this.buffers = buffers;
    this.dataSize = dataSize;
  }

  @Override
  public void append(int partition, Object key, Object row) throws IOException {
    int length = UnsafeRows.sizeOf(row);
    rowBytes += length;
    byte[] buffer = buffers.open[partition];
    int at = buffers.filled[partition];
    if (length > buffer.length - at - Integer.BYTES) {
      appendInParts(partition, row, length);
      return;
    }
    LENGTHS.set(buffer, at, length);
    UnsafeRows.copy(row, 0, buffer, at + Integer.BYTES, length);
    buffers.filled[partition] = at + Integer.BYTES + length;
  }

  private void appendInParts(int partition, Object row, int length) throws IOException {
    LENGTHS.set(lengthBytes, 0, length);
    buffers.append(partition, lengthBytes, 0, Integer.BYTES);
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, buffers.roomIn(partition));
      UnsafeRows.copy(row, done, buffers.open[partition], buffers.filled[partition], count);
      buffers.filled[partition] += count;
      done += count;
    }
  }

  @Override
  public void close() {
    if (dataSize != null && !buffers.isEmpty()) {
      dataSize.add(rowBytes);
    }
  }
}
