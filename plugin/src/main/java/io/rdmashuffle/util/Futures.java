package io.rdmashuffle.util;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** What CompletableFuture lacks for passing an outcome on. */
public final class Futures {
  private Futures() {}

  public static <T> void settle(CompletableFuture<T> future, T value, @Nullable Throwable thrown) {
    if (thrown == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(unwrap(thrown));
    }
  }

  /** The failure behind the wrapper that a dependent stage adds. */
  public static Throwable unwrap(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return thrown instanceof CompletionException && cause != null ? cause : thrown;
  }
}
