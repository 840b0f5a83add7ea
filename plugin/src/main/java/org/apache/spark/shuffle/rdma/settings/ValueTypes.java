package org.apache.spark.shuffle.rdma.settings;

import io.rdmashuffle.transport.Kind;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.rdma.settings.Setting.ValueType;

/** The kinds of value. They take any letter case, spaces, and Spark's size and time units. */
final class ValueTypes {
  static final ValueType<Boolean> BOOLEAN = new ValueType<>("true or false", ValueTypes::toBoolean);

  static final ValueType<String> HOST =
      new ValueType<>("a host name or an IP address", ValueTypes::toHost);

  static final ValueType<String> SOCKET =
      new ValueType<>("an absolute path of up to 100 bytes, or nothing", ValueTypes::toSocket);
  static final ValueType<List<String>> NAMES =
      new ValueType<>("names between commas", ValueTypes::toNames);

  static final ValueType<List<Kind>> KINDS =
      new ValueType<>("verbs, tcp or both, between commas", ValueTypes::toKinds);

  static final ValueType<Duration> TIME =
      new ValueType<>(
          "a time from 1ms to 30d, such as 500ms, 30s or 5min",
          text -> toTime(text, TimeUnit.DAYS.toMillis(30)));

  static final ValueType<Duration> SHORT_TIME =
      new ValueType<>("a time from 1ms to 60s, such as 70ms", text -> toTime(text, 60_000));

  private ValueTypes() {}

  static ValueType<Integer> number(int least, int most) {
    return new ValueType<>(
        "a whole number from " + least + " to " + most,
        text -> (int) within(Long.parseLong(text), least, most),
        most);
  }

  static ValueType<Long> size(String least, String most) {
    return new ValueType<>(
        "a size from %s to %s, as a whole number with k, m, g or no unit".formatted(least, most),
        text -> within(toBytes(text), toBytes(least), toBytes(most)),
        toBytes(most));
  }

  /** Empty for {@code auto}. */
  static <T> ValueType<Optional<T>> orAuto(ValueType<T> type) {
    return new ValueType<>(
        "auto, or " + type.allowed(),
        text ->
            text.equalsIgnoreCase("auto")
                ? Optional.empty()
                : Optional.of(type.parse().apply(text)),
        type.most());
  }

  private static boolean toBoolean(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true" -> true;
      case "false" -> false;
      default -> throw new IllegalArgumentException();
    };
  }

  private static String toHost(String text) {
    if (!text.matches("[\\w.:%\\[\\]-]*")) {
      throw new IllegalArgumentException();
    }
    return text;
  }

  /** The kernel takes no longer one. */
  private static String toSocket(String text) {
    if (!text.matches("(/\\P{Cc}*[^/])?") || text.getBytes(StandardCharsets.UTF_8).length > 100) {
      throw new IllegalArgumentException();
    }
    return text;
  }

  private static List<String> toNames(String text) {
    return Arrays.stream(text.split("[,\\s]+")).filter(name -> !name.isEmpty()).distinct().toList();
  }

  private static List<Kind> toKinds(String text) {
    List<Kind> kinds = toNames(text.toUpperCase(Locale.ROOT)).stream().map(Kind::valueOf).toList();
    if (kinds.isEmpty()) {
      throw new IllegalArgumentException();
    }
    return kinds;
  }

  /** A bare number is seconds, as in {@code spark.network.timeout}. */
  private static Duration toTime(String text, long mostMillis) {
    String joined = joinUnit(text);
    long millis = JavaUtils.timeStringAsMs(joined.matches("\\d+") ? joined + "s" : joined);
    return Duration.ofMillis(within(millis, 1, mostMillis));
  }

  private static long toBytes(String text) {
    return JavaUtils.byteStringAsBytes(joinUnit(text).replaceFirst("(?<=[kmgtp])ib?$", "b"));
  }

  private static String joinUnit(String text) {
    return text.toLowerCase(Locale.ROOT).replaceFirst("(?<=\\d)\\s+(?=[a-z])", "");
  }

  private static long within(long value, long least, long most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException();
    }
    return value;
  }
}
