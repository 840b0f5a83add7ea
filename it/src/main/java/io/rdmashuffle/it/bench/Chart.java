package io.rdmashuffle.it.bench;

import java.util.List;
import java.util.Locale;

/** The results as SVG: for each row a bar, the spread of its pairs, and perhaps its target. */
final class Chart {
  private static final int WIDTH = 980;
  private static final int LINE = 22;
  private static final int BAR_LEFT = 340;
  private static final int BAR_WIDTH = 420;

  private final StringBuilder body = new StringBuilder();
  private final boolean showsTargets;
  private int y;

  private Chart(boolean showsTargets) {
    this.showsTargets = showsTargets;
  }

  static String of(Results results, boolean showsTargets) {
    Chart chart = new Chart(showsTargets);
    for (Results.Section section : results.sections()) {
      List<Row> rows = section.rows().stream().flatMap(Row::andCpu).toList();
      List<Row> speeds = rows.stream().filter(row -> !isCost(row)).toList();
      List<Row> costs = rows.stream().filter(Chart::isCost).toList();
      chart.heading(section.machine(), "bold");
      chart.heading(section.setUp(), "normal");
      chart.speeds(speeds);
      chart.costs(costs);
      chart.y += LINE / 2;
    }
    String marks = showsTargets ? " Diamond: target. Orange: missed." : "";
    chart.heading("Thin line: least to greatest pair." + marks, "normal");
    return format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif'"
            + " font-size='13'>%n<rect width='100%%' height='100%%' fill='white'/>%n%s</svg>%n",
        WIDTH, chart.y + LINE, chart.body);
  }

  private static boolean isCost(Row row) {
    return row.target().kind() == Target.Kind.AT_MOST || row.sides().size() == 1;
  }

  private void speeds(List<Row> rows) {
    if (rows.isEmpty()) {
      return;
    }
    y += LINE;
    text(BAR_LEFT, "start", "Times as fast; the dashed line is parity");
    double scale = rows.stream().mapToDouble(this::extent).reduce(1, Math::max);
    int top = y + LINE / 4;
    rows.forEach(row -> bar(row, scale));
    add(
        "<path d='M%.1f %dV%d' stroke='#555' stroke-dasharray='3 3'/>",
        x(1, scale), top, y + LINE / 4);
  }

  private void costs(List<Row> rows) {
    if (rows.isEmpty()) {
      return;
    }
    y += LINE;
    text(BAR_LEFT, "start", "Cost; shorter is better, and each row has its own scale");
    rows.forEach(row -> bar(row, extent(row)));
  }

  private void bar(Row row, double scale) {
    y += LINE;
    text(BAR_LEFT - 10, "end", row.suite() + ": " + row.measure());
    if (row.verdict() == Row.Verdict.FAILED) {
      text(BAR_LEFT, "start", "failed");
      return;
    }
    String colour = showsTargets && row.verdict() == Row.Verdict.MISSED ? "#e69f00" : "#56b4e9";
    add(
        "<rect x='%d' y='%d' width='%.1f' height='14' fill='%s'/>",
        BAR_LEFT, y - 12, x(row.result(), scale) - BAR_LEFT, colour);
    add(
        "<path d='M%.1f %dH%.1f' stroke='black'/>",
        x(row.low(), scale), y - 5, x(row.high(), scale));
    String label = Table.number(row.result()) + (row.sides().size() == 1 ? " " + row.unit() : "");
    if (showsTargets && row.target().kind() != Target.Kind.NONE) {
      add("<path d='M%.1f %dl5 5l-5 5l-5 -5z'/>", x(row.target().bound(), scale), y - 10);
      label += " (" + row.target() + ")";
    }
    text(BAR_LEFT + BAR_WIDTH + 12, "start", label);
  }

  private double extent(Row row) {
    double reach = Double.isFinite(row.high()) ? row.high() : 0;
    return Math.max(Double.MIN_NORMAL, Math.max(reach, showsTargets ? row.target().bound() : 0));
  }

  private static double x(double value, double scale) {
    return BAR_LEFT + BAR_WIDTH * Math.min(1, value / scale);
  }

  private void heading(String words, String weight) {
    y += LINE;
    add("<text x='10' y='%d' font-size='12' font-weight='%s'>%s</text>", y, weight, escape(words));
  }

  private void text(int x, String anchor, String words) {
    add("<text x='%d' y='%d' text-anchor='%s'>%s</text>", x, y, anchor, escape(words));
  }

  private void add(String pattern, Object... values) {
    body.append(format(pattern, values)).append('\n');
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  private static String escape(String words) {
    return words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
