package io.rdmashuffle.it.generator;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.io.IOUtils;

/** What the plugin makes of each of Spark's settings. Its file explains the form. */
public final class Census {
  public static final String FILE = "spark-settings.txt";

  private static final int USUAL_PERCENT = 10;

  /** The classes of settings. */
  public enum Verdict {
    OBEYED,
    IRRELEVANT,
    SPARKS_CODE
  }

  /** {@code values} are drawn in so many jobs of a hundred. */
  public record Entry(String key, Verdict verdict, int percent, List<String> values) {}

  private Census() {}

  public static List<Entry> entries() {
    List<Entry> entries = new ArrayList<>();
    Verdict verdict = Verdict.OBEYED;
    for (String line : text().lines().filter(line -> line.matches("[^#].*")).toList()) {
      List<String> words = List.of(line.strip().split("\\s+"));
      if (!line.startsWith(" ")) {
        verdict = Verdict.valueOf(words.get(0).replace(":", "").toUpperCase(Locale.ROOT));
      } else if (words.size() > 1 && words.get(1).matches("\\d+%")) {
        int percent = Integer.parseInt(words.get(1).replace("%", ""));
        entries.add(new Entry(words.get(0), verdict, percent, words.subList(2, words.size())));
      } else {
        entries.add(
            new Entry(words.get(0), verdict, USUAL_PERCENT, words.subList(1, words.size())));
      }
    }
    return entries;
  }

  /** Each key has dice of its own, so a new row changes no other setting of an old seed. */
  static Map<String, String> draw(long seed) {
    Map<String, String> settings = new TreeMap<>();
    for (Entry entry : entries()) {
      Dice dice = new Dice(seed, entry.key);
      if (!entry.values.isEmpty() && dice.percent(entry.percent)) {
        String[] parts = dice.oneOf(entry.values).split(",", -1);
        settings.putIfAbsent(entry.key, parts[0]);
        for (int i = 1; i < parts.length; i++) {
          String[] needed = parts[i].split("=", 2);
          settings.put(needed[0], needed[1]);
        }
      }
    }
    return settings;
  }

  private static String text() {
    try {
      return IOUtils.resourceToString(FILE, UTF_8, Census.class.getClassLoader());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
