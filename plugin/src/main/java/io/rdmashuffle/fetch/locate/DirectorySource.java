package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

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
   * READs ranges of at most {@link DirectoryLayout#MAX_READ_BYTES} together, in one chain. The
   * future completes on the serial executor.
   *
   * @param parser is given their bytes, one after the other, which are valid only during the call
   */
  <T> CompletableFuture<T> readDirectory(List<Range> ranges, Function<ByteBuffer, T> parser);
}
