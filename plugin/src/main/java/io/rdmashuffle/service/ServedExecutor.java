package io.rdmashuffle.service;

import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.Notice;
import java.io.IOException;

/** An executor, from its connection to the service until its last output has gone. Thread-safe. */
public final class ServedExecutor implements AutoCloseable {
  final OutputFiles files;
  final long heapBytes;
  private final ServedApplication application;

  // Guarded by the application.
  boolean hasEnded;
  int outputs;

  ServedExecutor(ServedApplication application, OutputFiles files, long heapBytes) {
    this.application = application;
    this.files = files;
    this.heapBytes = heapBytes;
  }

  /** For its application's reducers. It holds the token, so never log its bytes. */
  public EndpointRecord.Serving service() {
    return application.record;
  }

  /**
   * Takes note of an output, which may have been deleted meanwhile. It blocks to look at the files.
   *
   * @throws IOException with the remedy, unless they are the user's own and can be read
   */
  public void tell(Notice.Output output) throws IOException {
    application.add(this, output);
  }

  /** The executor has ended, so its outputs are the service's to serve. Call it once. */
  @Override
  public void close() {
    application.leave(this);
  }
}
