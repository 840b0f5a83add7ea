package io.rdmashuffle.service;

import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.Notice;

/** A map output that an executor has told of. */
final class KnownOutput {
  /** More than this object takes, with its listing. */
  static final long HEAP_BYTES = 512;

  final ServedExecutor writer;
  final FileIdentity file;
  final Notice.Output notice;

  KnownOutput(ServedExecutor writer, Notice.Output notice, FileIdentity file) {
    this.writer = writer;
    this.notice = notice;
    this.file = file;
  }

  /** Whether no executor offers it for one-sided READs. */
  boolean needsService() {
    return writer.hasEnded || notice.hold() != Notice.Hold.REGISTERED;
  }

  /** Whether it deserves room before anybody reads it. */
  boolean isLikelyToBeRead() {
    return needsService() && notice.hold() != Notice.Hold.EVICTED;
  }

  OutputFiles.Paths paths() {
    OutputFiles.Paths all = writer.files.of(notice.shuffleId(), notice.mapId());
    return notice.hasChecksums() ? all : new OutputFiles.Paths(all.data(), all.index(), null);
  }
}
