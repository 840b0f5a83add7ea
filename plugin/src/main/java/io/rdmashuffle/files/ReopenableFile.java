package io.rdmashuffle.files;

import io.rdmashuffle.util.Log;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file that holds a descriptor only while it is used, or while its cache has room. It is never
 * another file of the same name. Thread-safe.
 */
public final class ReopenableFile<T extends Closeable> implements AutoCloseable {
  private static final Log LOG = Log.of(ReopenableFile.class);

  private final @Nullable DescriptorCache cache;
  private final Path path;
  private final FileIdentity identity;
  private final FileAccess.Opener<T> opener;
  private @Nullable T open;
  private int users;
  private boolean closed;
  private volatile boolean changed;

  /** With no cache, it is open only while it is used. */
  public ReopenableFile(
      @Nullable DescriptorCache cache,
      Path path,
      FileIdentity identity,
      FileAccess.Opener<T> opener) {
    this.cache = cache;
    this.path = path;
    this.identity = identity;
    this.opener = opener;
  }

  /** The open file, which all users share, until {@link #release}. */
  public synchronized T acquire() throws IOException {
    if (closed) {
      throw new IOException(path + " has been closed");
    }
    T file = open != null ? open : FileAccess.of(cache).open(path, this::openChecked);
    open = file;
    users++;
    return file;
  }

  private T openChecked(Path opened) throws IOException {
    T file = opener.open(opened);
    try {
      if (!identity.describes(opened)) {
        changed = true;
        throw new ChangedFileException(path);
      }
      return file;
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  /** Whether it has been found to have changed, so that it can never be opened again. */
  public boolean hasChanged() {
    return changed;
  }

  public synchronized void release() {
    if (--users == 0 && (closed || cache == null || !cache.keep(this))) {
      closeIfIdle();
    }
  }

  /** Closes the descriptor for good, once its users have released it. */
  @Override
  public synchronized void close() {
    closed = true;
    if (cache != null) {
      cache.forget(this);
    }
    closeIfIdle();
  }

  synchronized void closeIfIdle() {
    T file = open;
    if (users == 0 && file != null) {
      open = null;
      try {
        file.close();
      } catch (IOException e) {
        LOG.warn("close", "Cannot close " + path + ": " + e);
      }
    }
  }
}
