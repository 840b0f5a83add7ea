package org.apache.spark.shuffle.rdma.decode;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.apache.spark.shuffle.rdma.compat.UnsafeRows;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Reads what SQL's row serializer wrote: a big-endian length, then the row. A row points into the
 * decoded chunk, and is copied only if it touches that chunk's end. Like Spark's reader, this gives
 * the same pair and row each time, good until the next. For one thread.
 */
public final class SqlRows extends AbstractIterator<Object> {
  private static final VarHandle LENGTHS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final int MAX_KEPT_COPY_BYTES = 512 << 10;
  private static final byte[] NO_BYTES = {};

  private final SerializerInstance sparks;
  private final Tuple2<?, ?> pair;
  private final Object row;
  private DecodedChunks chunks = new StreamChunks();
  private Function<IOException, Exception> onError = cause -> cause;
  private byte[] chunk = NO_BYTES;
  private byte[] copy = NO_BYTES;
  private int position;
  private int limit;

  private SqlRows(SerializerInstance sparks, Tuple2<?, ?> pair) {
    this.sparks = sparks;
    this.pair = pair;
    this.row = pair._2();
  }

  /** Whether this is SQL's serializer, and its rows have the form that is described above. */
  public static boolean isFormatOf(Serializer serializer) {
    return replacing(serializer) != null;
  }

  /** Null unless this is SQL's serializer, and it reads a sample just as this class would. */
  static @Nullable SqlRows replacing(Serializer serializer) {
    // Rows in a chunk do not start on a word's edge.
    if (!KnownSerializers.isSqlRows(serializer) || !Platform.unaligned()) {
      return null;
    }
    byte[][] rows = {new byte[264], {1, 2, 3, 4, 5, 6, 7, 8}};
    ByteBuffer sample = ByteBuffer.allocate(280);
    for (byte[] each : rows) {
      sample.putInt(each.length).put(each);
    }
    try {
      SerializerInstance sparks = serializer.newInstance();
      Iterator<Tuple2<Object, Object>> read = rowsIn(sample.array(), sparks);
      Tuple2<Object, Object> pair = null;
      for (byte[] each : rows) {
        pair = read.next();
        byte[] found = new byte[UnsafeRows.sizeOf(pair._2())];
        UnsafeRows.copy(pair._2(), 0, found, 0, found.length);
        if (!Arrays.equals(each, found)) {
          return null;
        }
      }
      return pair == null || read.hasNext() ? null : new SqlRows(sparks, pair);
    } catch (Exception | LinkageError anotherFormat) {
      return null;
    }
  }

  private static Iterator<Tuple2<Object, Object>> rowsIn(byte[] bytes, SerializerInstance sparks) {
    return sparks.deserializeStream(new ByteArrayInputStream(bytes)).asKeyValueIterator();
  }

  /** Turns to other chunks. {@code errors} makes what is thrown in place of an error in them. */
  SqlRows from(DecodedChunks next, Function<IOException, Exception> errors) {
    chunks = next;
    onError = errors;
    position = 0;
    limit = 0;

    return this;
  }

  @Override
  public boolean hasNext() {
    return position < limit || refill();
  }

  @Override
  public Object next() {
    int start = position + Integer.BYTES;
    int length = start < limit ? (int) LENGTHS.get(chunk, position) : -1;
    // A row that ends the chunk is copied, since looking for the next one overwrites the chunk.
    if (length >= 0 && length < limit - start) {
      UnsafeRows.pointTo(row, chunk, start, length);
      position = start + length;
      return pair;
    }
    return copyRow();
  }

  private Tuple2<?, ?> copyRow() {
    int length = 0;
    for (int i = 0; i < Integer.BYTES; i++) {
      require(hasNext(), "The block ends inside a row's length");
      length = length << 8 | Byte.toUnsignedInt(chunk[position++]);
    }
    require(length >= 0, "The block holds a row of negative length");
    byte[] into = length > copy.length ? new byte[length] : copy;
    for (int done = 0; done < length; ) {
      require(hasNext(), "The block ends inside a row");
      int count = Math.min(length - done, limit - position);
      System.arraycopy(chunk, position, into, done, count);
      position += count;
      done += count;
    }
    if (length > MAX_KEPT_COPY_BYTES) {
      // A wide row gets a pair of its own, so that it is garbage as soon as the task lets go of it.
      Tuple2<?, ?> own = rowsIn(new byte[Integer.BYTES], sparks).next();
      UnsafeRows.pointTo(own._2(), into, 0, length);
      return own;
    }
    copy = into;
    UnsafeRows.pointTo(row, copy, 0, length);
    return pair;
  }

  private boolean refill() {
    position = 0;
    limit = 0;
    try {
      limit = chunks.nextChunk();
    } catch (IOException e) {
      throw Rethrow.unchecked(onError.apply(e));
    }
    chunk = chunks.array();
    return limit > 0;
  }

  private void require(boolean holds, String otherwise) {
    if (!holds) {
      throw Rethrow.unchecked(onError.apply(new IOException(otherwise)));
    }
  }
}
