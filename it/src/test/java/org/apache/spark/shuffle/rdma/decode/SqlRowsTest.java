package org.apache.spark.shuffle.rdma.decode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.junit.jupiter.api.Test;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

class SqlRowsTest {
  private final Serializer serializer = new UnsafeRowSerializer(1, null);
  private final Random random = new Random(7);

  @Test
  void readsWhatSparkWroteHoweverTheStreamIsCut() {
    for (int stream = 0; stream < 50; stream++) {
      List<byte[]> rows = new ArrayList<>();
      for (int i = random.nextInt(200); i > 0; i--) {
        byte[] row = new byte[8 * random.nextInt(random.nextInt(20) == 0 ? 9000 : 8)];
        random.nextBytes(row);
        rows.add(row);
      }
      assertThat(readAll(reader(trickle(written(rows))))).containsExactlyElementsOf(rows);
    }
  }

  @Test
  void wideRowsComeWholeAmongNarrowOnes() {
    List<byte[]> rows = List.of(new byte[8], new byte[2 << 20], new byte[16], new byte[1 << 20]);
    rows.forEach(random::nextBytes);
    SqlRows reader = reader(trickle(written(rows)));
    assertThat(readAll(reader)).containsExactlyElementsOf(rows);
  }

  @Test
  void reportsAStreamThatEndsInsideARow() {
    byte[] whole = written(List.of(new byte[16]));
    for (int length = 1; length < whole.length; length++) {
      InputStream cut = new ByteArrayInputStream(Arrays.copyOf(whole, length));
      assertThatThrownBy(() -> readAll(reader(cut)))
          .isExactlyInstanceOf(IOException.class)
          .hasMessageContaining("ends inside a row");
    }
  }

  @Test
  void leavesOtherSerializersAlone() {
    assertThat(SqlRowFormat.of(new KryoSerializer(new SparkConf()))).isNull();
  }

  @Test
  void leavesUntouchedAllThatSparksReaderDoes() {
    List<byte[]> blocks = new ArrayList<>();
    for (int block = 0; block < 200; block++) {
      List<byte[]> rows = new ArrayList<>();
      for (int i = 1 + random.nextInt(random.nextBoolean() ? 3 : 60); i > 0; i--) {
        rows.add(
            new byte[8 * (random.nextInt(9) == 0 ? 126 + random.nextInt(5) : random.nextInt(9))]);
        random.nextBytes(rows.get(rows.size() - 1));
      }
      blocks.add(written(rows));
    }
    StreamChunks shared = new StreamChunks();
    SqlRowFormat format = SqlRowFormat.of(serializer);

    assertThat(keptFrom(blocks, in -> new SqlRows(format, shared.from(in), cause -> cause)))
        .containsExactlyElementsOf(
            keptFrom(
                blocks, in -> serializer.newInstance().deserializeStream(in).asKeyValueIterator()));
  }

  /** What a task sees in the end if it keeps each pair, a pointer to its bytes, and getBytes(). */
  private List<byte[]> keptFrom(List<byte[]> blocks, Function<InputStream, Iterator<?>> reader) {
    List<Supplier<byte[]>> kept = new ArrayList<>();
    for (byte[] block : blocks) {
      for (Iterator<?> pairs = reader.apply(trickle(block)); pairs.hasNext(); ) {
        Tuple2<?, ?> pair = (Tuple2<?, ?>) pairs.next();
        UnsafeRow row = (UnsafeRow) pair._2();
        UnsafeRow pointer = new UnsafeRow(1);
        pointer.pointTo(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
        byte[] bytes = row.getBytes();
        kept.addAll(
            List.of(() -> ((UnsafeRow) pair._2()).getBytes(), pointer::getBytes, () -> bytes));
      }
    }
    return kept.stream().map(Supplier::get).toList();
  }

  private SqlRows reader(InputStream in) {
    return new SqlRows(SqlRowFormat.of(serializer), new StreamChunks().from(in), cause -> cause);
  }

  private static List<byte[]> readAll(SqlRows reader) {
    List<byte[]> rows = new ArrayList<>();
    while (reader.hasNext()) {
      UnsafeRow row = (UnsafeRow) ((Tuple2<?, ?>) reader.next())._2();
      // Looking ahead must leave the row as it is.
      reader.hasNext();
      rows.add(row.copy().getBytes());
    }
    return rows;
  }

  private byte[] written(List<byte[]> rows) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    SerializationStream out = serializer.newInstance().serializeStream(bytes);
    for (byte[] each : rows) {
      UnsafeRow row = new UnsafeRow(1);
      row.pointTo(each, each.length);
      out.writeValue(row, (ClassTag<UnsafeRow>) null);
    }
    out.close();
    return bytes.toByteArray();
  }

  private InputStream trickle(byte[] bytes) {
    return new FilterInputStream(new ByteArrayInputStream(bytes)) {
      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        return super.read(into, offset, Math.min(length, 1 << random.nextInt(16)));
      }
    };
  }
}
