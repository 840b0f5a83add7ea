package io.rdmashuffle.testing;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * A process that a test started, on this machine or on a {@link Guest}. Its standard output and
 * error are collected together, and it has no input. A wait that misses its deadline fails the test
 * with that output. Closing kills the process, also a stopped one. Thread-safe.
 */
public final class Child implements AutoCloseable {
  private static final Duration DEFAULT_DEADLINE = Duration.ofMinutes(3);
  private static final String PID_PREFIX = "child-pid ";
  private static final Pattern INHERITED_OPTION =
      Pattern.compile("(--add-|--enable-|--sun-|-D|-XX:|-Xcheck|-Xlog:cds|-ea).*");

  private final List<String> launcher;
  private final String name;
  private final Process process;
  private final long pid;

  // Guarded by this.
  private final List<String> lines = new ArrayList<>();
  private int nextLine;
  private boolean outputEnded;
  private Duration deadline = DEFAULT_DEADLINE;

  /** {@code launcher} is the prefix that takes a command to another host; empty for this one. */
  Child(List<String> launcher, List<String> command) {
    this.launcher = launcher;
    // A JVM's class path would bury the rest of a failure message.
    name = command.stream().filter(word -> word.length() < 200).toList().toString();
    List<String> words = new ArrayList<>(launcher);
    // The shell tells the pid, which Java cannot know on another host.
    words.addAll(
        List.of("sh", "-c", "echo " + PID_PREFIX + "$$; exec \"$@\" 2>&1 </dev/null", "sh"));
    words.addAll(command);
    try {
      process = new ProcessBuilder(words).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Thread reader = new Thread(this::collectOutput, "output-of-" + process.pid());
    reader.setDaemon(true);
    reader.start();
    pid = takePid();
  }

  /** Starts a command on this machine, which need not be a guest. */
  public static Child start(String... command) {
    return new Child(List.of(), List.of(command));
  }

  /** Starts a main class on this machine, with this JVM's class path and options. */
  public static Child startJava(Class<?> main, String... arguments) {
    return start(javaCommand(List.of(), main, arguments));
  }

  /** The command behind {@link #startJava}, for a test that adds JVM options or a prefix. */
  public static String[] javaCommand(List<String> options, Class<?> main, String... arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(INHERITED_OPTION.asMatchPredicate())
        .forEach(command::add);
    command.addAll(options);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    return command.toArray(String[]::new);
  }

  /** Sets how long each later wait may take; three minutes by default. */
  public synchronized Child withDeadline(Duration deadline) {
    this.deadline = deadline;
    return this;
  }

  /** The process id on the host where it runs. */
  public long pid() {
    return pid;
  }

  /** Sends a signal, named as in {@code STOP}, {@code CONT} or {@code KILL}. */
  public void signal(String signal) {
    try (Child kill = new Child(launcher, List.of("sh", "-c", "kill -" + signal + " " + pid))) {
      kill.awaitSuccess();
    }
  }

  /**
   * Waits for a line that starts with {@code prefix}, after the line that the last call found.
   *
   * @return the rest of that line, stripped
   */
  public synchronized String awaitLine(String prefix) {
    long end = System.nanoTime() + deadline.toNanos();
    while (true) {
      while (nextLine < lines.size()) {
        String line = lines.get(nextLine++);
        if (line.startsWith(prefix)) {
          return line.substring(prefix.length()).strip();
        }
      }
      if (outputEnded) {
        throw failure("ended without printing '" + prefix + "'");
      }
      awaitOutput(end, "print '" + prefix + "'");
    }
  }

  /** Waits until the process has ended and its output is complete, and returns its exit status. */
  public synchronized int awaitExit() {
    long end = System.nanoTime() + deadline.toNanos();
    while (!outputEnded) {
      awaitOutput(end, "end");
    }
    if (!awaitProcess(end - System.nanoTime())) {
      throw failure("did not end within " + deadline);
    }
    return process.exitValue();
  }

  /** Waits for exit status 0, and returns the output. */
  public String awaitSuccess() {
    int status = awaitExit();
    if (status != 0) {
      throw failure("ended with status " + status);
    }
    return output();
  }

  /** All lines so far, without a final line break. */
  public synchronized String output() {
    return String.join("\n", lines);
  }

  @Override
  public void close() {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.toHandle().destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
    if (!awaitProcess(DEFAULT_DEADLINE.toNanos())) {
      throw failure("survived SIGKILL");
    }
  }

  private synchronized long takePid() {
    try {
      long announced = Long.parseLong(awaitLine(PID_PREFIX));
      lines.remove(--nextLine);
      return announced;
    } catch (AssertionError e) {
      process.destroyForcibly();
      throw e;
    }
  }

  private void collectOutput() {
    try (BufferedReader reader = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = reader.readLine(); line != null; line = reader.readLine()) {
        append(line);
      }
    } catch (IOException e) {
      append("(the rest of the output was lost: " + e + ")");
    }
    synchronized (this) {
      outputEnded = true;
      notifyAll();
    }
  }

  private synchronized void append(String line) {
    lines.add(line);
    notifyAll();
  }

  private void awaitOutput(long endNanos, String goal) {
    long leftNanos = endNanos - System.nanoTime();
    if (leftNanos <= 0) {
      throw failure("did not " + goal + " within " + deadline);
    }
    try {
      TimeUnit.NANOSECONDS.timedWait(this, leftNanos);
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  private boolean awaitProcess(long nanos) {
    try {
      return process.waitFor(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  private AssertionError interrupted() {
    Thread.currentThread().interrupt();
    return failure("was still awaited when the test was interrupted");
  }

  private AssertionError failure(String what) {
    return new AssertionError(name + " " + what + ". Its output:\n" + output());
  }
}
