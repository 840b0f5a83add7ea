package org.apache.spark.shuffle.rdma.decode;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Reads what SQL's row serializer wrote: a big-endian length, then the row. Spark's own code takes
 * a lock for each byte of that length, which is a quarter of the time of a stage of narrow rows.
 * Like Spark's, this gives the same pair and row each time. For one thread.
 */
final class SqlRows extends AbstractIterator<Object> {

  private static final String ROW = "org.apache.spark.sql.catalyst.expressions.UnsafeRow";
  private static final int CHUNK_BYTES = 16 << 10;

  /** Loaded only with SQL's serializer, since Spark may run without SQL. */
  private static final class Calls {
    static final MethodHandle POINT_TO = find("pointTo", void.class, byte[].class, int.class);
    static final MethodHandle GET_BYTES = find("getBytes", byte[].class);

    private static MethodHandle find(String name, Class<?> result, Class<?>... parameters) {
      try {
        MethodType type = MethodType.methodType(result, parameters);
        return MethodHandles.publicLookup()
            .findVirtual(Class.forName(ROW), name, type)
            .asType(type.insertParameterTypes(0, Object.class));
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("UnsafeRow has no " + name, e);
      }
    }
  }

  private final Tuple2<?, ?> pair;
  private final Object row;

  /** Both grow with the blocks, since a task can leave thousands of readers unfinished. */
  private byte[] chunk = new byte[256];

  private byte[] rowBytes = new byte[64];
  private InputStream in = InputStream.nullInputStream();
  private int position;
  private int limit;

  private SqlRows(Tuple2<?, ?> pair) {
    this.pair = pair;
    this.row = pair._2();
  }

  /** Null unless this is SQL's serializer, and it reads a sample just as this class would. */
  static @Nullable SqlRows replacing(Serializer serializer) {
    if (!KnownSerializers.isSqlRows(serializer)) {
      return null;
    }
    byte[][] rows = {new byte[264], {1, 2, 3, 4, 5, 6, 7, 8}};
    ByteBuffer sample = ByteBuffer.allocate(280);
    for (byte[] each : rows) {
      sample.putInt(each.length).put(each);
    }
    try {
      Iterator<Tuple2<Object, Object>> read =
          serializer
              .newInstance()
              .deserializeStream(new ByteArrayInputStream(sample.array()))
              .asKeyValueIterator();
      Tuple2<Object, Object> pair = null;
      for (byte[] each : rows) {
        pair = read.next();
        if (!Arrays.equals(each, (byte[]) Calls.GET_BYTES.invokeExact(pair._2()))) {
          return null;
        }
      }
      return pair == null || read.hasNext() ? null : new SqlRows(pair);
    } catch (Throwable anotherFormat) {
      return null;
    }
  }

  /** Turns to the next stream, once this one has no more rows. Each is closed at its end. */
  SqlRows from(InputStream next) {
    in = next;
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
    try {
      int length = nextLength();
      if (length > rowBytes.length) {
        rowBytes = new byte[length];
      }
      int buffered = Math.min(length, limit - position);
      System.arraycopy(chunk, position, rowBytes, 0, buffered);
      position += buffered;
      if (buffered < length
          && in.readNBytes(rowBytes, buffered, length - buffered) < length - buffered) {
        throw new IOException("A shuffle block ends inside a row of " + length + " bytes");
      }
      Calls.POINT_TO.invokeExact(row, rowBytes, length);
    } catch (Throwable e) {
      Platform.throwException(e);
    }
    return pair;
  }

  private int nextLength() throws IOException {
    int length = 0;
    for (int i = 0; i < Integer.BYTES; i++) {
      if (!hasNext()) {
        throw new IOException("A shuffle block ends inside a row's length");
      }
      length = length << 8 | Byte.toUnsignedInt(chunk[position++]);
    }
    if (length < 0) {
      throw new IOException("A shuffle block holds a row of " + length + " bytes");
    }
    return length;
  }

  private boolean refill() {
    try {
      if (limit == chunk.length && limit < CHUNK_BYTES) {
        chunk = new byte[4 * limit];
      }
      int count;
      do {
        count = in.read(chunk, 0, chunk.length);
      } while (count == 0);
      position = 0;
      limit = Math.max(0, count);
      if (count < 0) {
        in.close();
        in = InputStream.nullInputStream();
      }
    } catch (IOException e) {
      Platform.throwException(e);
    }
    return limit > 0;
  }
}
