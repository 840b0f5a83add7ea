package io.rdmashuffle.it.generator;

import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Digest;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataTypes;

/**
 * A query of one or two steps. Each takes and gives the columns id, k, s and body.
 *
 * @param partitions for the steps that name no number of their own
 * @param collated whether s ignores case, on a Spark that has collations
 */
record SqlJob(Data data, String query, int partitions, boolean collated, Holding holding)
    implements Operators, Serializable {
  private static final int FIRST_STEPS_PARTITIONS = 5;

  private static final List<String> EXCHANGES =
      List.of(
          "SELECT /*+ REPARTITION($N, k) */ * FROM $IN",
          "SELECT /*+ REPARTITION($N) */ * FROM $IN");

  private static final List<String> STREAMING =
      List.of(
          "SELECT /*+ REBALANCE(k) */ * FROM $IN",
          "SELECT /*+ REPARTITION_BY_RANGE($N, id) */ * FROM $IN SORT BY s",
          "SELECT /*+ MERGE(b) */ a.id, a.k, b.s, a.body FROM $IN a LEFT JOIN t b ON a.k = b.id",
          "SELECT /*+ SHUFFLE_HASH(b) */ a.id, a.k, b.s, a.body FROM $IN a JOIN t b ON a.k = b.id");

  private static final List<String> HOLDING =
      List.of(
          "SELECT max(id) id, k, $AGGREGATE s, max_by(body, id) body FROM $IN GROUP BY k",
          "SELECT max(id) id, count(k) k, $AGGREGATE s, max_by(body, id) body FROM $IN",
          "SELECT id, k + row_number() OVER w k, lag(s) OVER w s, body FROM $IN"
              + " WINDOW w AS (PARTITION BY k ORDER BY id)",
          "SELECT DISTINCT * FROM $IN",
          "SELECT * FROM $IN ORDER BY s, id LIMIT 20");

  /** What the job keeps of each row, with no copy, until its partition has ended. */
  enum Holding {
    NOTHING,
    ROW_OBJECT,
    BYTES
  }

  static SqlJob draw(Dice dice, Data data, int partitions) {
    boolean twoSteps = dice.percent(25) && !data.isHuge();
    String input =
        twoSteps ? "(" + step(drawStep(dice, data), dice, "t", FIRST_STEPS_PARTITIONS) + ")" : "t";
    String last = drawStep(dice, data);
    String columns = data.isHuge() ? "*" : dice.oneOf(List.of("*", "*", "*", "id", "id, k, s"));
    // What has become of a kept row depends on the rows after it, so their order must be fixed.
    boolean mayHold = !twoSteps && EXCHANGES.contains(last) && !data.isHuge();
    return new SqlJob(
        data,
        "SELECT %s FROM (%s)".formatted(columns, step(last, dice, input, partitions)),
        twoSteps ? FIRST_STEPS_PARTITIONS : partitions,
        dice.percent(50),
        mayHold ? dice.oneOf(List.of(Holding.values())) : Holding.NOTHING);
  }

  private static String drawStep(Dice dice, Data data) {
    List<List<String>> kinds = List.of(EXCHANGES, EXCHANGES, STREAMING, HOLDING, HOLDING);
    return dice.oneOf(dice.oneOf(data.isHuge() ? kinds.subList(0, 3) : kinds));
  }

  private static String step(String template, Dice dice, String input, int partitions) {
    return template
        .replace("$AGGREGATE", dice.oneOf(List.of("max(s)", "min(s)", "max_by(s, id)")))
        .replace("$N", String.valueOf(partitions))
        .replace("$IN", input);
  }

  @Override
  public Answer run(SparkSession spark, int tasks) {
    spark.conf().set("spark.sql.shuffle.partitions", String.valueOf(partitions));
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", "-1");
    spark.udf().register("key_of", (UDF1<Long, Long>) data::key, DataTypes.LongType);
    spark.udf().register("body_of", (UDF1<Long, byte[]>) data::value, DataTypes.BinaryType);
    String collation = collated && !spark.version().startsWith("3.") ? " COLLATE UTF8_LCASE" : "";
    spark.sql(
        ("CREATE OR REPLACE TEMPORARY VIEW t AS SELECT id, if(id %% 50 = 49, NULL, key_of(id)) k,"
                + " lower(substr(hex(xxhash64(id)), id %% 9))%s s, body_of(id) body"
                + " FROM range(0, %d, 1, %d)")
            .formatted(collation, data.rows(), data.maps()));
    Holding kept = holding;
    return Answer.sum(
        spark
            .sql(query)
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(rows -> digest(rows, kept))
            .coalesce(tasks)
            .collect());
  }

  private static Iterator<String> digest(Iterator<InternalRow> rows, Holding holding) {
    Digest digest = new Digest();
    List<Supplier<byte[]>> kept = new ArrayList<>();
    while (rows.hasNext()) {
      UnsafeRow row = (UnsafeRow) rows.next();
      byte[] bytes = row.getBytes();
      digest.add(Digest.hash(bytes));
      if (holding != Holding.NOTHING) {
        kept.add(holding == Holding.BYTES ? () -> bytes : row::getBytes);
      }
    }
    kept.forEach(later -> digest.add(Digest.hash(later.get())));
    return List.of(digest.answer().toString()).iterator();
  }
}
