package io.rdmashuffle.it.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The results as text: Markdown tables that also read well in a terminal. */
final class Table {
  private static final List<String> HEADER =
      List.of(
          "Suite",
          "Measure",
          "Unit",
          "Ours",
          "Against",
          "Result",
          "Target",
          "Verdict",
          "Stock's defaults",
          "Floor");
  private static final MathContext DIGITS = new MathContext(3);

  private Table() {}

  static String of(Results results) {
    StringBuilder text = new StringBuilder();
    for (Results.Section section : results.sections()) {
      text.append("\n%s\n%s\n\n".formatted(section.machine(), section.setUp()));
      text.append(layOut(lines(section.rows())));
      section.rows().stream()
          .filter(row -> !row.note().isEmpty())
          .forEach(
              row -> text.append("\n%s, %s: %s".formatted(row.suite(), row.measure(), row.note())));
      section.rows().stream()
          .filter(row -> row.verdict() == Row.Verdict.NO_TARGET)
          .map(
              row ->
                  "\n%s, %s, last run: %s"
                      .formatted(row.suite(), row.measure().split(",? ", -1)[0], row.counters()))
          .distinct()
          .forEach(text::append);
      text.append('\n');
    }
    return text
        + "Figures are medians (least-greatest). A result is against the best other side. With a"
        + " target of\n\">=\" or none it says how many times faster we are; with \"<=\" it is our"
        + " cost over theirs.\n";
  }

  /** Three significant digits. */
  static String number(double value) {
    return Double.isFinite(value)
        ? BigDecimal.valueOf(value).round(DIGITS).toPlainString()
        : Double.toString(value);
  }

  private static List<List<String>> lines(List<Row> rows) {
    return Stream.concat(Stream.of(HEADER), rows.stream().flatMap(Row::andCpu).map(Table::cells))
        .toList();
  }

  private static List<String> cells(Row row) {
    List<Series> sides = row.sides();
    Series floor = row.floor();
    return List.of(
        row.suite(),
        row.measure(),
        row.unit(),
        sides.isEmpty() ? "" : spread(sides.get(0)),
        sides.size() < 2 ? "" : labelled(sides.get(1)),
        sides.isEmpty() ? "" : spread(row.result(), row.low(), row.high()),
        row.target().toString(),
        switch (row.verdict()) {
          case MET -> "met";
          case NO_TARGET -> "-";
          default -> row.verdict().name();
        },
        sides.stream()
            .filter(side -> side.label().equals(Variant.STOCK_DEFAULTS.toString()))
            .map(Table::spread)
            .findAny()
            .orElse(""),
        floor == null ? "" : spread(floor));
  }

  private static String labelled(Series series) {
    return spread(series) + " " + series.label();
  }

  private static String spread(Series series) {
    return spread(series.median(), series.min(), series.max());
  }

  private static String spread(double middle, double low, double high) {
    return "%s (%s-%s)".formatted(number(middle), number(low), number(high));
  }

  private static String cell(List<String> line, int column) {
    return column < line.size() ? line.get(column) : "";
  }

  static String layOut(List<List<String>> lines) {
    int[] widths =
        IntStream.range(0, lines.get(0).size())
            .map(i -> lines.stream().mapToInt(line -> cell(line, i).length()).max().orElseThrow())
            .toArray();
    List<List<String>> ruled = new ArrayList<>(lines);
    ruled.add(1, IntStream.of(widths).mapToObj("-"::repeat).toList());
    return ruled.stream()
        .map(
            line ->
                IntStream.range(0, widths.length)
                    .mapToObj(i -> cell(line, i) + " ".repeat(widths[i] - cell(line, i).length()))
                    .collect(Collectors.joining(" | ", "| ", " |\n")))
        .collect(Collectors.joining());
  }
}
