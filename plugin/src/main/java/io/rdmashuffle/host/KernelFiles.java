package io.rdmashuffle.host;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the text files of /proc and sysfs. One that cannot be read counts as empty. */
public final class KernelFiles {
  private static final Pattern RANGE = Pattern.compile("(\\d{1,6})(?:-(\\d{1,6}))?");

  private KernelFiles() {}

  /** What follows a label on the first line that starts with it. */
  public static String after(String label, Path file) {
    return firstLine(line -> line.startsWith(label), file)
        .map(line -> line.substring(label.length()).strip())
        .orElse("");
  }

  /** It reads no further, since the kernel works for each line of some files. */
  static Optional<String> firstLine(Predicate<String> wanted, Path file) {
    try (BufferedReader reader = Files.newBufferedReader(file, StandardCharsets.ISO_8859_1)) {
      return reader.lines().filter(wanted).findFirst();
    } catch (IOException | UncheckedIOException absentOrRefused) {
      return Optional.empty();
    }
  }

  /** Like {@link #after}, for a list such as {@code 0-3,8}. */
  public static BitSet numbersAfter(String label, Path file) {
    return numbersIn(after(label, file));
  }

  static BitSet numbersIn(String list) {
    BitSet numbers = new BitSet();
    for (Matcher range = RANGE.matcher(list); range.find(); ) {
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      numbers.set(first, Math.max(first, last) + 1);
    }
    return numbers;
  }

  static String text(Path file) {
    try {
      return Files.readString(file, StandardCharsets.ISO_8859_1);
    } catch (IOException absentOrRefused) {
      return "";
    }
  }
}
