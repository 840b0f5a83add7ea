package io.rdmashuffle.testing;

import java.nio.file.Files;
import java.nio.file.Path;

/** Finds files of the checkout, whichever of its directories the tests were started in. */
public final class Project {
  private Project() {}

  /** The absolute path of a file that is named from the checkout's root, such as "it/demo". */
  public static Path path(String relative) {
    Path start = Path.of("").toAbsolutePath();
    for (Path directory = start; directory != null; directory = directory.getParent()) {
      if (Files.exists(directory.resolve("it/with-rdma"))) {
        return directory.resolve(relative);
      }
    }
    throw new IllegalStateException("Run the tests from inside the checkout, not from " + start);
  }
}
