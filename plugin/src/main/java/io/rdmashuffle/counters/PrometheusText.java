package io.rdmashuffle.counters;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A page in Prometheus's text format. The series of one name must be added one after the other. */
public final class PrometheusText {
  private final StringBuilder text = new StringBuilder();
  private final String prefix;
  private final List<String> labels;
  private String family = "";

  /** Every series gets this prefix, and these results of {@link #label}. */
  public PrometheusText(String prefix, String... labels) {
    this.prefix = prefix;
    this.labels = List.of(labels);
  }

  public static String label(String name, String value) {
    return name
        + "=\""
        + value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")
        + '"';
  }

  public void add(Counter counter, long value) {
    String code = counter.toString().substring(counter.toString().indexOf('.') + 1);
    switch (counter.kind) {
      case FALLBACK ->
          add("fallbacks_total", "Blocks that took the fallback.", value, label("cause", code));
      case WRITER ->
          add(
              "spark_writer_total",
              "Map tasks that used Spark's writer.",
              value,
              label("reason", code));
      default -> add(nameOf(counter), counter.meaning, value);
    }
  }

  public static String nameOf(Counter counter) {
    String name = counter.toString().replaceAll("\\.|(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
    return counter.kind == Counter.Kind.TOTAL ? name + "_total" : name;
  }

  public void add(String name, String help, long value, String... ownLabels) {
    if (!name.equals(family)) {
      family = name;
      text.append("# HELP %s%s %s\n".formatted(prefix, name, help));
      text.append(
          "# TYPE %s%s %s\n"
              .formatted(prefix, name, name.endsWith("_total") ? "counter" : "gauge"));
    }
    String all =
        Stream.concat(labels.stream(), Stream.of(ownLabels)).collect(Collectors.joining(","));
    text.append("%s%s%s %s\n".formatted(prefix, name, all.isEmpty() ? "" : "{" + all + "}", value));
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
