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
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.junit.jupiter.api.Test;
import scala.Tuple2;
import scala.reflect.ClassTag;

class SqlRowsTest {
  private final Serializer serializer = new UnsafeRowSerializer(1, null);
  private final Random random = new Random(7);

  @Test
  void readsWhatSparkWroteHoweverTheStreamIsCut() {
    SqlRows reader = SqlRows.replacing(serializer);
    for (int stream = 0; stream < 50; stream++) {
      List<byte[]> rows = new ArrayList<>();
      for (int i = random.nextInt(200); i > 0; i--) {
        byte[] row = new byte[8 * random.nextInt(random.nextInt(20) == 0 ? 9000 : 8)];
        random.nextBytes(row);
        rows.add(row);
      }
      assertThat(
              readAll(reader.from(new StreamChunks().from(trickle(written(rows))), cause -> cause)))
          .containsExactlyElementsOf(rows);
    }
  }

  @Test
  void wideRowsComeWholeAmongNarrowOnes() {
    List<byte[]> rows = List.of(new byte[8], new byte[2 << 20], new byte[16], new byte[1 << 20]);
    rows.forEach(random::nextBytes);
    SqlRows reader =
        SqlRows.replacing(serializer)
            .from(new StreamChunks().from(trickle(written(rows))), cause -> cause);
    assertThat(readAll(reader)).containsExactlyElementsOf(rows);
  }

  @Test
  void reportsAStreamThatEndsInsideARow() {
    byte[] whole = written(List.of(new byte[16]));
    for (int length = 1; length < whole.length; length++) {
      InputStream cut = new ByteArrayInputStream(Arrays.copyOf(whole, length));
      assertThatThrownBy(
              () ->
                  readAll(
                      SqlRows.replacing(serializer)
                          .from(new StreamChunks().from(cut), cause -> cause)))
          .isExactlyInstanceOf(IOException.class)
          .hasMessageContaining("ends inside a row");
    }
  }

  @Test
  void leavesOtherSerializersAlone() {
    assertThat(SqlRows.replacing(new KryoSerializer(new SparkConf()))).isNull();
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
