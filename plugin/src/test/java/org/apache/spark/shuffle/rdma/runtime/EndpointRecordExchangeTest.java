package org.apache.spark.shuffle.rdma.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.util.Scheduler;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.junit.jupiter.api.Test;

class EndpointRecordExchangeTest {
  private static final PeerId SILENT = new PeerId("1", "silent", 1);
  private static final PeerId HEALTHY = new PeerId("2", "healthy", 1);
  private static final byte[] RECORD = {1, 2, 3};

  /** Like Spark's client, it connects on the caller's thread. */
  private static final class Client extends BlockStoreClient {
    @Override
    public void fetchBlocks(
        String host,
        int port,
        String executorId,
        String[] names,
        BlockFetchingListener listener,
        DownloadFileManager files) {
      try {
        if (host.equals(SILENT.host())) {
          new CountDownLatch(1).await();
        }
        listener.onBlockFetchSuccess(names[0], new NioManagedBuffer(ByteBuffer.wrap(RECORD)));
      } catch (InterruptedException e) {
        listener.onBlockFetchFailure(names[0], e);
      }
    }

    @Override
    public void close() {}
  }

  @Test
  void aSilentHostDoesNotKeepTheThreadFromAHealthyOne() throws Exception {
    ExecutorService thread = Executors.newSingleThreadExecutor();
    Scheduler clock = Scheduler.onOwnThread();
    try (Client client = new Client()) {
      EndpointRecordExchange records = new EndpointRecordExchange(null, client, false);
      records.lookUp(SILENT, thread, clock, TimeUnit.MILLISECONDS.toNanos(200));
      CompletableFuture<byte[]> record =
          records.lookUp(HEALTHY, thread, clock, TimeUnit.HOURS.toNanos(1));

      assertThat(record.get(1, TimeUnit.MINUTES)).isEqualTo(RECORD);
    } finally {
      thread.shutdownNow();
      clock.close();
    }
  }
}
