package io.rdmashuffle.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * A process that answers in lines on its standard output, and ends when its input does. Lines
 * without {@link #REPLY}, such as a profiler's, are passed on.
 */
public final class Child implements AutoCloseable {
  static final String REPLY = "bench-reply ";
  private static final Duration GRACE = Duration.ofSeconds(60);

  private final Process process;
  private final Writer input;
  private final Path log;
  private final Duration deadline;

  /** An empty element marks the end of the output. */
  private final BlockingQueue<Optional<String>> replies = new LinkedBlockingQueue<>();

  public Child(ProcessBuilder builder, Path log, Duration deadline) throws IOException {
    this.log = log;
    this.deadline = deadline;
    process = builder.redirectError(log.toFile()).start();
    input = process.outputWriter(UTF_8);
    Runtime.getRuntime().addShutdownHook(new Thread(this::kill));
    Thread reader = new Thread(this::readOutput, "bench-output");
    reader.setDaemon(true);
    reader.start();
  }

  /** In the child: answers the parent. */
  public static void reply(String line) {
    System.out.println(REPLY + line);
    System.out.flush();
  }

  public String ask(String line) throws IOException {
    try {
      input.write(line + "\n");
      input.flush();
    } catch (IOException e) {
      throw new IOException("the process has ended; see " + log, e);
    }
    return awaitReply();
  }

  public String awaitReply() throws IOException {
    try {
      Optional<String> reply = replies.poll(deadline.toMillis(), TimeUnit.MILLISECONDS);
      if (reply == null) {
        kill(); // Its late reply would be taken for the next one.
        throw new IOException(
            "no answer within %d s (--timeout); see %s".formatted(deadline.toSeconds(), log));
      }
      if (reply.isEmpty()) {
        replies.add(reply);
        throw new IOException("the process has ended; see " + log);
      }
      return reply.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  /** Lets the process begin to end, without waiting for it. */
  void endInput() {
    try {
      input.close();
    } catch (IOException e) {
      kill();
    }
  }

  @Override
  public void close() {
    endInput();
    process.onExit().completeOnTimeout(process, GRACE.toSeconds(), TimeUnit.SECONDS).join();
    kill();
  }

  private void kill() {
    if (process.isAlive()) {
      List<ProcessHandle> descendants = process.descendants().toList();
      // A polite signal first, so that Spark deletes its shuffle files.
      process.destroy();
      process.onExit().completeOnTimeout(process, 10, TimeUnit.SECONDS).join();
      process.destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
  }

  private void readOutput() {
    try (BufferedReader output = process.inputReader(UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        if (line.startsWith(REPLY)) {
          replies.add(Optional.of(line.substring(REPLY.length())));
        } else {
          System.err.println(line);
        }
      }
    } catch (IOException e) {
      System.err.println("Lost the output that belongs with " + log + ": " + e.getMessage());
    } finally {
      replies.add(Optional.empty());
    }
  }
}
