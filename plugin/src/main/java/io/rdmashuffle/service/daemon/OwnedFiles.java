package io.rdmashuffle.service.daemon;

import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/**
 * Opens only the regular files that one user owns and may read. Every opening is judged by the
 * descriptor that it gives, so no link, and no name that changes meanwhile, leads to another's
 * file, to a device or to a pipe.
 */
record OwnedFiles(int user) implements FileAccess {
  private static final int ENOTDIR = 20;

  @Override
  public <T> T open(Path path, Opener<T> opener) throws IOException {
    int descriptor = NativeHelpers.openOwned(path.toString(), user);
    if (descriptor < 0) {
      throw failure(path.toString(), -descriptor);
    }
    try {
      return opener.open(Path.of("/proc/self/fd/" + descriptor));
    } finally {
      NativeHelpers.closeFile(descriptor);
    }
  }

  private IOException failure(String file, int errno) {
    return switch (errno) {
      case NativeCallException.ENOENT, ENOTDIR -> new NoSuchFileException(file);
      case NativeCallException.EPERM ->
          new AccessDeniedException(
              file,
              null,
              "it is not a regular file that user %s owns and may read. Only such files are served."
                  .formatted(user));
      case NativeCallException.EACCES ->
          new AccessDeniedException(
              file,
              null,
              "the service may not read it. Run the service as the user of Spark's shuffle service.");
      case NativeCallException.EMFILE ->
          new IOException("The service has too many open files. Raise its LimitNOFILE.");
      default ->
          new IOException("Cannot open %s (errno %s). Check that disk.".formatted(file, errno));
    };
  }
}
