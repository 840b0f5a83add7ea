package io.rdmashuffle.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** What the verbs tests share: bytes that tell their own position, and waits with deadlines. */
final class Fixtures {
  static final Duration WAIT = Duration.ofSeconds(60);
  static final Token TOKEN = Token.of(new byte[Token.BYTES]);

  private Fixtures() {}

  static <T> T await(CompletableFuture<T> future) throws Exception {
    return future.get(2 * WAIT.toSeconds(), TimeUnit.SECONDS);
  }

  static TransportException failureOf(CompletableFuture<?> future) {
    Throwable thrown = catchThrowable(() -> await(future));
    assertThat(thrown).hasCauseInstanceOf(TransportException.class);
    return TransportException.from(thrown);
  }

  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadlineNanos = System.nanoTime() + WAIT.toNanos();
    while (!condition.call()) {
      assertThat(deadlineNanos - System.nanoTime()).as("time left until " + what).isPositive();
      Thread.sleep(20);
    }
  }

  /** The bytes from this position on. The position and the length are multiples of 8. */
  static ByteBuffer pattern(long position, int length) {
    long[] words = new long[length / Long.BYTES];
    for (int i = 0; i < words.length; i++) {
      words[i] = (position / Long.BYTES + i + 1) * 0x9e3779b97f4a7c15L;
    }
    ByteBuffer bytes = ByteBuffer.allocate(length);
    bytes.asLongBuffer().put(words);
    return bytes;
  }

  static Region patterned(Endpoint owner, int length) throws IOException {
    Region region = owner.allocate(length, Access.REMOTE_READ);
    region.buffer().put(pattern(0, length));
    return region;
  }

  static void assertPattern(ByteBuffer actual, long position) {
    assertThat(actual.mismatch(pattern(position, actual.remaining())))
        .as("first wrong byte")
        .isEqualTo(-1);
  }

  /** READs a whole patterned region into fresh memory. */
  static void readAndCheck(Endpoint reader, Connection connection, RemoteRegion source)
      throws Exception {
    try (Region target = reader.allocate((int) source.length(), Access.LOCAL)) {
      await(connection.read(source, 0, target, 0, target.length(), WAIT));
      assertPattern(target.buffer(), 0);
    }
  }
}
