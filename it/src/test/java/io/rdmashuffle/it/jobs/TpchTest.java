package io.rdmashuffle.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Holds our queries against the answers for scale 0.01 that the generator's jar ships. */
class TpchTest extends LocalSpark {
  private static final Tpch TPCH =
      (Tpch) Workloads.parse("tpch:scale=0.01:textmib=300:maps=2:reducers=2");

  @BeforeAll
  static void cacheTables() {
    TPCH.prepare(spark);
  }

  @ParameterizedTest
  @FieldSource("io.rdmashuffle.it.jobs.Tpch#ALL_QUERIES")
  void givesThePublishedAnswer(int query) throws IOException {
    List<String> expected = published(query);
    List<List<String>> actual = TPCH.rows(spark, query);

    assertThat(actual).hasSameSizeAs(expected);
    for (int row = 0; row < expected.size(); row++) {
      String[] cells = expected.get(row).split("\\|");
      assertThat(actual.get(row)).hasSameSizeAs(cells);
      for (int column = 0; column < cells.length; column++) {
        assertSameValue(actual.get(row).get(column), cells[column]);
      }
    }
  }

  /** Averages and quotients are published with other precisions than Spark's. */
  private static void assertSameValue(String actual, String expected) {
    if (expected.matches("-?\\d+\\.\\d+")) {
      BigDecimal ours = new BigDecimal(actual);
      BigDecimal theirs = new BigDecimal(expected);
      int scale = Math.min(theirs.scale(), 6);
      assertThat(ours.setScale(scale, RoundingMode.HALF_UP))
          .isEqualTo(theirs.setScale(scale, RoundingMode.HALF_UP));
    } else {
      assertThat(actual.strip()).isEqualTo(expected.strip());
    }
  }

  private static List<String> published(int query) throws IOException {
    try (InputStream in =
        TpchTest.class.getResourceAsStream("/io/trino/tpch/queries/q" + query + ".result")) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("--") && !line.isBlank())
          .toList();
    }
  }
}
