package io.rdmashuffle.it.jobs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Makes workloads from text of the form {@code name[:key=value]...}, such as {@code
 * sort:records=1000:maps=4} or {@code tpch:scale=0.01:queries=3+5}. Each also takes {@code size}, a
 * factor on its amount of data.
 */
public final class Workloads {
  public static final String NAMES =
      "tiny, tiny150, sql200, sql5000, wide, big-maps, join, bulk, blobs, sort, terasort, reduce,"
          + " words, group, pagerank, tpch, tpch-parquet";

  private Workloads() {}

  /** Throws {@link IllegalArgumentException}, saying what is allowed, if the text is wrong. */
  public static Workload parse(String spec) {
    Parameters given = new Parameters(spec);
    Workload workload =
        switch (given.name) {
          case "tiny" -> longRows(given, 1_600_000, 400, 400);
          case "tiny150" -> longRows(given, 225_000, 150, 150);
          case "sql200" -> longRows(given, 10_000_000, 100, 200);
          case "sql5000" -> longRows(given, 10_000_000, 20, 5000);
          case "wide" -> wideRows(given, 5_000_000, 24, 200);
          case "big-maps" -> wideRows(given, 6_000_000, 2, 1000);
          case "join" ->
              new MergeJoin(
                  given.amount("rows", 6_000_000),
                  given.count("maps", 24),
                  given.count("reducers", 200));
          case "bulk" -> bulk(given, 32 << 10, 16, 16);
          case "blobs" -> bulk(given, 4 << 10, 4, 400);
          case "reduce" -> combining(given, Combining.Kind.SUM_BY_LONG);
          case "words" -> combining(given, Combining.Kind.SUM_BY_STRING);
          case "group" -> combining(given, Combining.Kind.GROUP_BY_LONG);
          case "sort" -> recordSort(given, 1_000_000, 32);
          case "terasort" -> recordSort(given, 6_000_000, 16);
          case "pagerank" ->
              new PageRank(
                  given.amount("pages", 50_000),
                  given.count("iterations", 3),
                  given.count("reducers", 16));
          case "tpch" -> tpch(given, tables(given, 0.1), Tpch.ALL_QUERIES);
          case "tpch-parquet" ->
              tpch(given, new TpchParquet(tables(given, 1)), List.of(3, 5, 9, 10, 18));
          default ->
              throw new IllegalArgumentException(
                  "Unknown workload '%s'; choose from %s".formatted(given.name, NAMES));
        };
    given.refuseUnused();
    return workload;
  }

  private static LongRows longRows(Parameters given, long rows, int maps, int reducers) {
    return new LongRows(
        given.amount("rows", rows), given.count("maps", maps), given.count("reducers", reducers));
  }

  private static WideRows wideRows(Parameters given, long rows, int maps, int reducers) {
    return new WideRows(
        given.amount("rows", rows), given.count("maps", maps), given.count("reducers", reducers));
  }

  private static Bulk bulk(Parameters given, int valueBytes, int maps, int reducers) {
    return new Bulk(
        Math.toIntExact(given.amount("mib", 1000)),
        valueBytes,
        given.count("maps", maps),
        given.count("reducers", reducers));
  }

  private static Combining combining(Parameters given, Combining.Kind kind) {
    return new Combining(
        kind,
        given.amount("pairs", 8_000_000),
        given.count("maps", 8),
        given.count("reducers", 16));
  }

  private static RecordSort recordSort(Parameters given, long records, int tasks) {
    return new RecordSort(
        given.amount("records", records),
        given.count("maps", tasks),
        given.count("reducers", tasks));
  }

  private static TpchTables tables(Parameters given, double scale) {
    return new TpchTables(
        given.positive("scale", scale) * given.size,
        given.count("maps", 8),
        given.count("textmib", 1));
  }

  private static Tpch tpch(Parameters given, TpchSource tables, List<Integer> queries) {
    return new Tpch(
        tables, given.count("reducers", 200), given.take("queries", queries, Workloads::numbers));
  }

  private static List<Integer> numbers(String text) {
    return Arrays.stream(text.split("\\+", -1)).map(Integer::valueOf).toList();
  }

  private static final class Parameters {
    private final String spec;
    private final String name;
    private final Map<String, String> unused = new HashMap<>();
    private final List<String> known = new ArrayList<>();
    private final double size;

    Parameters(String spec) {
      this.spec = spec;
      String[] parts = spec.split(":", -1);
      name = parts[0];
      for (int i = 1; i < parts.length; i++) {
        String[] pair = parts[i].split("=", 2);
        unused.put(pair[0], pair.length == 2 ? pair[1] : "");
      }
      size = positive("size", 1);
    }

    long amount(String key, long standard) {
      return Math.max(1, Math.round(positive(key, (double) standard) * size));
    }

    int count(String key, int standard) {
      return requirePositive(key, take(key, standard, Integer::valueOf));
    }

    double positive(String key, double standard) {
      return requirePositive(key, take(key, standard, Double::valueOf));
    }

    <T> T take(String key, T standard, Function<String, T> parser) {
      known.add(key);
      String text = unused.remove(key);
      try {
        return text == null ? standard : parser.apply(text);
      } catch (NumberFormatException e) {
        throw new IllegalArgumentException(
            "In '%s', %s must be a number like %s, not '%s'".formatted(spec, key, standard, text),
            e);
      }
    }

    void refuseUnused() {
      if (!unused.isEmpty()) {
        throw new IllegalArgumentException(
            "Workload %s has no parameter %s; it takes %s".formatted(name, unused.keySet(), known));
      }
    }

    private <T extends Number> T requirePositive(String key, T value) {
      if (!Double.isFinite(value.doubleValue()) || value.doubleValue() <= 0) {
        throw new IllegalArgumentException("In '%s', %s must be above zero".formatted(spec, key));
      }
      return value;
    }
  }
}
