package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.util.Log;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test during which the counter {@code unexpectedErrors} grows in this JVM. */
final class NoBugs implements BeforeEachCallback, AfterEachCallback {
  private long before;

  @Override
  public void beforeEach(ExtensionContext context) {
    before = Log.bugs();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    assertThat(Log.bugs()).as("unexpected errors").isEqualTo(before);
  }
}
