package io.rdmashuffle.files;

import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Decides which files may be opened. Every opening of a map output's files passes here.
 * Thread-safe.
 */
public interface FileAccess {
  /** Whatever this process may read. */
  FileAccess ANY =
      new FileAccess() {
        @Override
        public <T> T open(Path path, Opener<T> opener) throws IOException {
          return opener.open(path);
        }
      };

  /** Opens a file by a path that is valid only during the call. */
  @FunctionalInterface
  interface Opener<T> {
    T open(Path path) throws IOException;
  }

  /** Calls the opener with a path that leads to the very file that was judged, or throws. */
  <T> T open(Path path, Opener<T> opener) throws IOException;

  static FileAccess of(@Nullable DescriptorCache descriptors) {
    return descriptors == null ? ANY : descriptors.access;
  }
}
