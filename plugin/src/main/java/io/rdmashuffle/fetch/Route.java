package io.rdmashuffle.fetch;

import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.fetch.peer.Peer;
import org.jspecify.annotations.Nullable;

/**
 * Who wrote some blocks, and who is asked for them: that executor, or its host's service.
 *
 * @param writerFailed null while the writer can still serve them
 */
record Route(Peer writer, Peer server, @Nullable UnavailableException writerFailed) {
  static Route to(Peer writer) {
    return new Route(writer, writer, null);
  }

  boolean isToWriter() {
    return server == writer;
  }

  /** Whether the service is only the faster way, for blocks that the writer would have to stage. */
  boolean isShortcut() {
    return !isToWriter() && writerFailed == null;
  }

  /** Blocks count under the writer's failure, which is why they came to the service at all. */
  UnavailableException explain(UnavailableException serverFailed) {
    return writerFailed == null
        ? serverFailed
        : new UnavailableException(
            writerFailed.fallbackCause(),
            writerFailed.getMessage()
                + " Its host service did not serve them either. "
                + serverFailed.getMessage());
  }
}
