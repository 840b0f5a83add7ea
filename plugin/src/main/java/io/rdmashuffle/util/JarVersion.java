package io.rdmashuffle.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;

/** The release of this jar. */
public final class JarVersion {
  private JarVersion() {}

  public static String get() {
    try (InputStream in = JarVersion.class.getResourceAsStream("/io/rdmashuffle/version.txt")) {
      return in == null ? "unknown" : new String(in.readAllBytes(), UTF_8).strip();
    } catch (IOException e) {
      return "unknown";
    }
  }
}
