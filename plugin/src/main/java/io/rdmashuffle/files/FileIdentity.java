package io.rdmashuffle.files;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Tells a file from another that has taken its name, and from itself after a change. */
public record FileIdentity(@Nullable Object inode, long size, long modifiedNanos) {
  public static FileIdentity of(Path file) throws IOException {
    BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
    return new FileIdentity(
        attributes.fileKey(),
        attributes.size(),
        attributes.lastModifiedTime().to(TimeUnit.NANOSECONDS));
  }

  /** To compare files whose time may have been touched. */
  public FileIdentity atAnyTime() {
    return new FileIdentity(inode, size, 0);
  }

  boolean describes(Path file) throws IOException {
    return equals(of(file));
  }
}
