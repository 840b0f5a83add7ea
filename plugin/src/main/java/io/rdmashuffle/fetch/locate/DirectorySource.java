package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** An owner whose directory can be READ now. */
public interface DirectorySource {
  /** A part of the directory. */
  record Range(RemoteRegion region, long offset, int length) {}

  PeerId id();

  Serving record();

  default DirectoryLayout layout() {
    return new DirectoryLayout(record().directory().keyCount());
  }

  /**
   * READs ranges to the heap in one chain, each to a buffer of its own. Together they have at most
   * {@link DirectoryLayout#MAX_READ_BYTES}. The future completes on the serial executor.
   */
  CompletableFuture<List<ByteBuffer>> readDirectory(List<Range> ranges);
}
