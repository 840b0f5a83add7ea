package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.util.Scheduler;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;

/**
 * Carries endpoint records through Spark's block manager, each as a map output of a reserved
 * shuffle. That costs the driver nothing, is authenticated when Spark is, and also works through
 * the external shuffle service.
 *
 * <p>The shuffle's id is negative. Spark serves such a block, but does not recognize the name of
 * its file, so the record never migrates and never counts as shuffle data.
 */
final class EndpointRecordExchange {
  /**
   * Spark's shuffle service caches a block's length, so the record keeps room for naming a host
   * service.
   */
  private static final int SPARE_BYTES = 2048;

  private final IndexShuffleBlockResolver resolver;
  private final BlockStoreClient client;
  private final int shuffleId;

  EndpointRecordExchange(
      IndexShuffleBlockResolver resolver, BlockStoreClient client, boolean oldFetchProtocol) {
    this.resolver = resolver;
    this.client = client;
    // The old protocol parses block names too. Under it nothing migrates while the plugin runs.
    this.shuffleId = oldFetchProtocol ? Integer.MAX_VALUE : -Integer.MAX_VALUE;
  }

  void publish(EndpointRecord record) throws IOException {
    byte[] encoded = EndpointRecords.encode(record);
    byte[] bytes = Arrays.copyOf(encoded, encoded.length + SPARE_BYTES);
    long mapId = mapIdOf(record.executorId());
    File temporary = resolver.createTempFile(resolver.getDataFile(shuffleId, mapId));
    Files.write(temporary.toPath(), bytes);
    resolver.writeMetadataFileAndCommit(
        shuffleId, mapId, new long[] {bytes.length}, new long[0], temporary);
  }

  /**
   * Replaces the published record at one stroke, so that a peer gets the whole of one or the other.
   */
  void republish(EndpointRecord record) throws IOException {
    File published = resolver.getDataFile(shuffleId, mapIdOf(record.executorId()));
    byte[] encoded = EndpointRecords.encode(record);
    int length = (int) Files.size(published.toPath());
    if (encoded.length > length) {
      throw new IOException("its addresses do not fit the endpoint record");
    }
    Path temporary = resolver.createTempFile(published).toPath();
    try {
      Files.write(temporary, Arrays.copyOf(encoded, length));
      Files.move(temporary, published.toPath(), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(temporary);
    }
  }

  /** Asks on one of {@code threads}, which it gives up after that time, answered or not. */
  CompletableFuture<byte[]> lookUp(
      PeerId peer, ExecutorService threads, Scheduler clock, long nanos) {
    CompletableFuture<byte[]> result = new CompletableFuture<>();
    Future<?> lookup = threads.submit(() -> request(peer, result));
    // Spark waits minutes for a silent host, which would keep the thread from healthy peers.
    Runnable cancelTimer = clock.schedule(() -> lookup.cancel(true), nanos);
    result.whenComplete((record, thrown) -> cancelTimer.run());
    return result;
  }

  /** Blocks while Spark connects to the peer. */
  private void request(PeerId peer, CompletableFuture<byte[]> result) {
    String[] name = {"shuffle_" + shuffleId + "_" + mapIdOf(peer.executorId()) + "_0"};
    BlockFetchingListener listener =
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String blockId, ManagedBuffer data) {
            try {
              if (data.size() > EndpointRecords.MAX_BYTES) {
                throw new IOException("its endpoint record has " + data.size() + " bytes");
              }
              byte[] bytes = new byte[(int) data.size()];
              data.nioByteBuffer().get(bytes);
              result.complete(bytes);
            } catch (IOException e) {
              result.completeExceptionally(e);
            }
          }

          @Override
          public void onBlockFetchFailure(String blockId, Throwable cause) {
            String firstLine = cause.toString().lines().findFirst().orElse("");
            result.completeExceptionally(
                new IOException("no endpoint record: " + firstLine, cause));
          }
        };
    client.fetchBlocks(peer.host(), peer.port(), peer.executorId(), name, listener, null);
  }

  /** Differs between executors, so that no record is ever taken for another's. */
  private static long mapIdOf(String executorId) {
    return executorId.matches("\\d{1,9}")
        ? Long.parseLong(executorId)
        : (executorId.hashCode() & Integer.MAX_VALUE) | (1 << 30);
  }
}
