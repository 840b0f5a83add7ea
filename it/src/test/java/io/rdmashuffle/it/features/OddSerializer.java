package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.concurrent.Callable;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.unsafe.Platform;
import scala.reflect.ClassTag;

/** A user's serializer for {@link Pairs}, with a habit that stock Spark's reader allows. */
final class OddSerializer extends Serializer implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int END = 0;
  private static final int KEY = 1;
  private static final int VALUE = 2;

  enum Habit {
    NONE,
    /** Claims relocation, yet ends each stream with a marker and reads nothing beyond one. */
    END_MARKER,
    /** Reads each value twice, between mark and reset. */
    MARK_AND_RESET
  }

  private final Habit habit;

  OddSerializer(Habit habit) {
    this.habit = habit;
  }

  /** Small blocks of several maps, which a reader could join, keep all their rows. */
  static void assertEndMarkersWork(Route route) {
    assertReads(route, new Pairs(6, 3, 1000, 20, 1), Habit.END_MARKER);
  }

  /** Some marks span two of the buffers that blocks of this size arrive in. */
  static void assertMarksWork(Route route) {
    assertReads(route, new Pairs(2, 1, 50, 50_000, 1), Habit.MARK_AND_RESET);
  }

  private static void assertReads(Route route, Pairs pairs, Habit habit) {
    JavaPairRDD<Long, byte[]> shuffled = route.shuffled(pairs);
    ((ShuffledRDD<?, ?, ?>) shuffled.rdd()).setSerializer(new OddSerializer(habit));
    assertThat(route.answer(shuffled)).isEqualTo(pairs.answerWithoutSpark());
  }

  @Override
  public boolean supportsRelocationOfSerializedObjects() {
    return habit == Habit.END_MARKER;
  }

  @Override
  public SerializerInstance newInstance() {
    return new Instance();
  }

  /** Scala declares no exceptions, and Spark ends a stream at an unwrapped EOFException. */
  private static <T> T undeclared(Callable<T> work) {
    try {
      return work.call();
    } catch (Exception e) {
      Platform.throwException(e);
      throw new AssertionError(e);
    }
  }

  private final class Instance extends SerializerInstance {
    @Override
    public SerializationStream serializeStream(OutputStream out) {
      return new Writer(new DataOutputStream(out));
    }

    @Override
    public DeserializationStream deserializeStream(InputStream in) {
      return new Reader(new DataInputStream(in));
    }

    @Override
    public <T> ByteBuffer serialize(T object, ClassTag<T> type) {
      throw new UnsupportedOperationException("A shuffle uses only streams");
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
      throw new UnsupportedOperationException("A shuffle uses only streams");
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
      return deserialize(bytes, type);
    }
  }

  private final class Writer extends SerializationStream {
    private final DataOutputStream out;

    Writer(DataOutputStream out) {
      this.out = out;
    }

    @Override
    public <T> SerializationStream writeObject(T object, ClassTag<T> type) {
      return undeclared(
          () -> {
            if (object instanceof byte[] value) {
              out.write(VALUE);
              out.writeInt(value.length);
              out.write(value);
            } else {
              out.write(KEY);
              out.writeLong((Long) object);
            }
            return this;
          });
    }

    @Override
    public void flush() {
      undeclared(
          () -> {
            out.flush();
            return this;
          });
    }

    @Override
    public void close() {
      undeclared(
          () -> {
            if (habit == Habit.END_MARKER) {
              out.write(END);
            }
            out.close();
            return this;
          });
    }
  }

  private final class Reader extends DeserializationStream {
    private final DataInputStream in;

    Reader(DataInputStream in) {
      this.in = in;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T readObject(ClassTag<T> type) {
      return (T) undeclared(this::read);
    }

    private Object read() throws IOException {
      int tag = in.readByte();
      if (tag == END) {
        throw new EOFException();
      }
      if (tag == KEY) {
        return in.readLong();
      }
      byte[] value = new byte[in.readInt()];
      if (habit == Habit.MARK_AND_RESET) {
        in.mark(value.length + 1);
        in.readFully(new byte[value.length]);
        in.reset();
      }
      in.readFully(value);
      return value;
    }

    @Override
    public void close() {
      undeclared(
          () -> {
            in.close();
            return this;
          });
    }
  }
}
