package io.rdmashuffle.it.operator;

import io.rdmashuffle.testing.Project;
import io.rdmashuffle.util.JarVersion;
import java.nio.file.Path;

/** The jar that users copy. */
public final class PluginJar {
  private PluginJar() {}

  public static Path path() {
    return Project.path("plugin/target/rdma-shuffle-" + JarVersion.get() + ".jar");
  }
}
