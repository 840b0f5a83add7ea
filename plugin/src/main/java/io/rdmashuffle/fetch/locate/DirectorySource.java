package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** An owner whose directory can be READ now. */
public interface DirectorySource {
  PeerId id();

  Serving record();

  /** READs part of the directory to the heap. The future completes on the serial executor. */
  CompletableFuture<ByteBuffer> readDirectory(RemoteRegion region, long offset, int length);
}
