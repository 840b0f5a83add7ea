package io.rdmashuffle.it.operator;

import io.rdmashuffle.protocol.Version;
import io.rdmashuffle.testing.Project;
import java.nio.file.Path;

/** The jar that users copy. */
public final class PluginJar {
  private PluginJar() {}

  public static Path path() {
    return Project.path("plugin/target/rdma-shuffle-" + Version.get() + ".jar");
  }
}
