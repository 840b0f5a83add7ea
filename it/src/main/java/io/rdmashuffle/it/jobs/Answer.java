package io.rdmashuffle.it.jobs;

import java.io.Serializable;
import java.util.List;

/** What a workload computed: a count of rows and a hash that does not depend on their order. */
public record Answer(long rows, long hash) implements Serializable {
  /** Reads what {@link #toString} wrote. */
  public static Answer parse(String text) {
    String[] parts = text.split("/", -1);
    if (parts.length != 2) {
      throw new IllegalArgumentException("An answer is ROWS/HASH, not '" + text + "'");
    }
    return new Answer(Long.parseLong(parts[0]), Long.parseUnsignedLong(parts[1], 16));
  }

  /** Joins the answers of several partitions, which travel as text to suit any serializer. */
  public static Answer sum(List<String> parts) {
    return parts.stream().map(Answer::parse).reduce(new Answer(0, 0), Answer::plus);
  }

  Answer plus(Answer other) {
    return new Answer(rows + other.rows, hash + other.hash);
  }

  @Override
  public String toString() {
    return "%d/%016x".formatted(rows, hash);
  }
}
