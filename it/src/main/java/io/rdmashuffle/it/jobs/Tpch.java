package io.rdmashuffle.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.CollapseCodegenStages;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.jspecify.annotations.Nullable;

/**
 * TPC-H queries with the specification's validation parameters, every join through a shuffle. Not
 * an audited TPC-H run. Use an instance from one thread.
 */
public final class Tpch implements Workload {
  public static final List<Integer> ALL_QUERIES = IntStream.rangeClosed(1, 22).boxed().toList();

  private final TpchSource tables;
  private final int reducers;
  private final List<Integer> queries;
  private final Set<String> defined = new HashSet<>();

  /** A session of our own keeps these views and settings from the caller's. */
  private @Nullable SparkSession session;

  private @Nullable SparkSession parent;

  Tpch(TpchSource tables, int reducers, List<Integer> queries) {
    if (!ALL_QUERIES.containsAll(queries)) {
      throw new IllegalArgumentException("TPC-H has queries 1 to 22, not " + queries);
    }
    this.tables = tables;
    this.reducers = reducers;
    this.queries = List.copyOf(queries);
  }

  @Override
  public int reducers() {
    return reducers;
  }

  @Override
  public void prepare(SparkSession spark) {
    for (String table : TpchTables.names()) {
      SparkSession own = session(spark, List.of(table));
      if (tables.needsCaching()) {
        own.sql("CACHE TABLE " + table);
      }
    }
  }

  @Override
  public Answer run(SparkSession spark) {
    Digest digest = new Digest();
    for (int query : queries) {
      for (List<String> row : rows(spark, query)) {
        digest.add(Digest.hash(query, Digest.hash(String.join("|", row).getBytes(UTF_8))));
      }
    }
    return digest.answer();
  }

  /** The scans that feed each query's first shuffles, with their filters and partial sums. */
  @Override
  public void runFloor(SparkSession spark) {
    for (int query : queries) {
      runFirstStages(query(spark, query).queryExecution().executedPlan());
    }
  }

  /** Returns whether the plan has a shuffle. */
  private static boolean runFirstStages(SparkPlan plan) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return runFirstStages(adaptive.initialPlan());
    }
    boolean shufflesBelow = false;
    for (SparkPlan child : childrenOf(plan)) {
      shufflesBelow |= runFirstStages(child);
    }
    if (plan instanceof ShuffleExchangeExec exchange && !shufflesBelow) {
      new CollapseCodegenStages(new AtomicInteger()).apply(exchange.child()).execute().count();
    }
    return shufflesBelow || plan instanceof ShuffleExchangeExec;
  }

  /** From its fields, since the type of Scala's Seq differs between Spark's builds. */
  private static List<SparkPlan> childrenOf(SparkPlan plan) {
    return IntStream.range(0, plan.productArity())
        .mapToObj(plan::productElement)
        .filter(SparkPlan.class::isInstance)
        .map(SparkPlan.class::cast)
        .toList();
  }

  /** One query's result as text, in its order. */
  public List<List<String>> rows(SparkSession spark, int query) {
    return query(spark, query).collectAsList().stream().map(Tpch::text).toList();
  }

  /** One query, not yet planned, in this workload's own session. */
  public Dataset<Row> query(SparkSession spark, int query) {
    String sql = sql(query);
    // Defining a view takes seconds in an emulated guest, so only those named are defined.
    List<String> named =
        TpchTables.names().stream()
            .filter(table -> Pattern.compile("\\b" + table + "\\b").matcher(sql).find())
            .toList();
    return session(spark, named).sql(sql);
  }

  private SparkSession session(SparkSession spark, List<String> views) {
    if (session == null || !spark.equals(parent)) {
      parent = spark;
      session = spark.newSession();
      session.conf().set("spark.sql.autoBroadcastJoinThreshold", "-1");
      session.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", "-1");
      session.conf().set("spark.sql.shuffle.partitions", Integer.toString(reducers));
      defined.clear();
    }
    for (String view : views) {
      if (defined.add(view)) {
        tables.table(session, view).createOrReplaceTempView(view);
      }
    }
    return session;
  }

  private static List<String> text(Row row) {
    return IntStream.range(0, row.size())
        .mapToObj(row::get)
        .map(
            value ->
                value instanceof BigDecimal number
                    ? number.stripTrailingZeros().toPlainString()
                    : String.valueOf(value))
        .toList();
  }

  private static String sql(int query) {
    String name = String.format(Locale.ROOT, "tpch/q%02d.sql", query);
    try (InputStream in = Tpch.class.getResourceAsStream(name)) {
      if (in == null) {
        throw new IllegalArgumentException("TPC-H has queries 1 to 22, not " + query);
      }
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
