package io.rdmashuffle.doctor;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the command line asks for. The cluster job broadcasts it.
 *
 * @param devices empty for the default
 * @param directories empty for the default
 * @param socket empty for the default
 * @param executors zero for the default
 */
record Arguments(
    boolean json,
    List<String> devices,
    List<String> directories,
    String socket,
    Duration timeout,
    int executors,
    int rounds)
    implements Serializable {

  /**
   * Throws IllegalArgumentException with a sentence for the user. The master is null for a host.
   */
  static Arguments parse(List<String> words, @Nullable String master) {
    Deque<String> left = new ArrayDeque<>(words);
    if (master != null && master.matches("local(\\[.*)?")) {
      throw new IllegalArgumentException(
          "Master %s has no executors. Give spark-submit a cluster, or use java -jar for one host."
              .formatted(master));
    }
    boolean json = false;
    List<String> devices = List.of();
    List<String> directories = List.of();
    String socket = "";
    int seconds = 15;
    int executors = 0;
    int rounds = 16;
    while (!left.isEmpty()) {
      String option = left.remove();
      int equals = option.indexOf('=');
      if (option.startsWith("--") && equals > 0) {
        left.push(option.substring(equals + 1));
        option = option.substring(0, equals);
      }
      if (master == null && option.matches("--executors|--rounds")) {
        throw new IllegalArgumentException(option + " needs spark-submit.");
      }
      switch (option) {
        case "--json" -> json = true;
        case "--devices" -> devices = split(value(option, left));
        case "--dir" -> directories = split(value(option, left));
        case "--socket" -> socket = value(option, left);
        case "--timeout" -> seconds = number(option, left);
        case "--executors" -> executors = number(option, left);
        case "--rounds" -> rounds = number(option, left);
        default -> throw new IllegalArgumentException("Unknown argument " + option + ".");
      }
    }
    return new Arguments(
        json, devices, directories, socket, Duration.ofSeconds(seconds), executors, rounds);
  }

  /** Fills in what the command line left open. */
  Arguments withDefaults(List<String> otherDevices, List<String> otherDirectories) {
    return new Arguments(
        json,
        devices.isEmpty() ? otherDevices : devices,
        directories.isEmpty() ? otherDirectories : directories,
        socket,
        timeout,
        executors,
        rounds);
  }

  static List<String> split(String list) {
    return Arrays.stream(list.split(",")).map(String::strip).filter(s -> !s.isEmpty()).toList();
  }

  private static String value(String option, Deque<String> left) {
    String value = left.poll();
    if (value == null || value.startsWith("--")) {
      throw new IllegalArgumentException(option + " needs a value.");
    }
    return value;
  }

  private static int number(String option, Deque<String> left) {
    String value = value(option, left);
    if (!value.matches("[1-9]\\d{0,4}")) {
      throw new IllegalArgumentException(
          "%s takes a whole number from 1 to 99999, not '%s'.".formatted(option, value));
    }
    return Integer.parseInt(value);
  }
}
