package io.rdmashuffle.doctor;

import io.rdmashuffle.doctor.Diagnosis.Member;
import io.rdmashuffle.doctor.Diagnosis.Pair;
import io.rdmashuffle.doctor.Finding.Status;
import io.rdmashuffle.util.JarVersion;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A diagnosis for a terminal. */
final class TextReport {
  private static final int MAX_MATRIX_MEMBERS = 17;
  private static final int MAX_PAIR_LINES = 50;

  private final List<String> lines = new ArrayList<>();

  private TextReport() {}

  static String of(Diagnosis diagnosis) {
    TextReport text = new TextReport();
    text.lines.add("RDMA Shuffle " + JarVersion.get() + " doctor");
    diagnosis.findings().forEach(text::add);
    for (Member member : diagnosis.members()) {
      text.lines.add("Executor " + member.executorId() + " on " + member.host());
      member.findings().stream()
          .filter(finding -> finding.status().compareTo(Status.OK) > 0)
          .forEach(text::add);
    }
    if (!diagnosis.pairs().isEmpty()) {
      text.matrix(diagnosis);
      text.troubledPairs(diagnosis.pairs());
    }
    text.lines.add(
        switch (diagnosis.verdict()) {
          case FAIL -> "Verdict: not ready. Mend the lines marked FAIL, from the top.";
          case WARN -> "Verdict: ready, with warnings.";
          default -> "Verdict: ready.";
        });
    return String.join("\n", text.lines);
  }

  private void add(Finding finding) {
    String status = finding.status().name();
    lines.add("  %-4s  %-10s  %s".formatted(status, finding.check(), finding.detail()));
  }

  private void matrix(Diagnosis diagnosis) {
    if (diagnosis.members().size() > MAX_MATRIX_MEMBERS) {
      lines.add("The matrix is too wide to print. --json lists every pair.");
      return;
    }
    Map<List<String>, String> cells = new HashMap<>();
    diagnosis.pairs().forEach(pair -> cells.put(List.of(pair.from(), pair.to()), cell(pair)));
    List<String> ids = diagnosis.members().stream().map(Member::executorId).toList();
    String column =
        "%" + (cells.values().stream().mapToInt(String::length).max().orElse(0) + 2) + "s";
    lines.add("READ in MB/s / microseconds. Rows read from columns; ! marks a warning.");
    StringBuilder head = new StringBuilder(" ".repeat(6));
    ids.forEach(id -> head.append(String.format(column, id)));
    lines.add(head.toString());
    for (String from : ids) {
      StringBuilder row = new StringBuilder("%6s".formatted(from));
      ids.forEach(
          to -> row.append(String.format(column, cells.getOrDefault(List.of(from, to), "-"))));
      lines.add(row.toString());
    }
  }

  private static String cell(Pair pair) {
    if (pair.status() == Status.FAIL) {
      return "FAIL";
    }
    String mark = pair.status() == Status.WARN ? "!" : "";
    return String.format(
        Locale.ROOT, "%s%.0f / %.0f", mark, pair.megabytesPerSecond(), pair.latencyMicros());
  }

  private void troubledPairs(List<Pair> pairs) {
    List<Pair> troubled =
        pairs.stream()
            .filter(pair -> pair.status() != Status.OK)
            .sorted(Comparator.comparing(Pair::status).reversed())
            .toList();
    troubled.stream()
        .limit(MAX_PAIR_LINES)
        .forEach(p -> add(new Finding(p.from() + " -> " + p.to(), p.status(), p.problem())));
    if (troubled.size() > MAX_PAIR_LINES) {
      lines.add("  and " + (troubled.size() - MAX_PAIR_LINES) + " more, which --json lists");
    }
  }
}
