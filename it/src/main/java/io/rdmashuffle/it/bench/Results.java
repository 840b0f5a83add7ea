package io.rdmashuffle.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The contents of {@code results.json}. */
record Results(String command, List<Section> sections) {
  static final String FILE = "results.json";

  /** Rows that were measured under the same conditions. */
  record Section(String machine, String setUp, List<Row> rows) {}

  static Results read(Path directory) throws IOException {
    return Json.MAPPER.readValue(directory.resolve(FILE).toFile(), Results.class);
  }

  void write(Path directory) throws IOException {
    Json.MAPPER.writerWithDefaultPrettyPrinter().writeValue(directory.resolve(FILE).toFile(), this);
    Files.writeString(directory.resolve("chart.svg"), Chart.of(this, true));
    Files.writeString(directory.resolve("chart-plain.svg"), Chart.of(this, false));
  }

  boolean anyFailed() {
    return sections.stream()
        .flatMap(section -> section.rows().stream())
        .anyMatch(row -> row.verdict() == Row.Verdict.FAILED);
  }
}
