package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.BatchStream;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.BlockSource;
import java.io.IOException;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.shuffle.rdma.decode.BlockDecoder;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * Walks through a source's batches, and has each decoded, whole or block by block. For one thread.
 */
final class BatchCursor {
  private final BlockSource source;
  private final BlockDecoder decoder;
  private final TrackedBlocks blocks;
  private final FetchFailures failures;
  private final TaskContext task;
  private final ReaderHoldings holdings;
  private @Nullable BlockBatch batch;
  private int nextBlock;
  private long nextOffset;

  /** While this is set, the task has seen nothing of the range that is being decoded. */
  private boolean opening;

  private boolean deliveredAgain;

  BatchCursor(
      MergedBlockSource source,
      BlockDecoder decoder,
      TrackedBlocks blocks,
      FetchFailures failures,
      TaskContext task) {
    this.source = source;
    this.decoder = decoder;
    this.blocks = blocks;
    this.failures = failures;
    this.task = task;
    this.holdings = new ReaderHoldings(decoder, source.remoteFetch());
    task.addTaskCompletionListener(holdings);
  }

  /** Some more records, at least one, or null at the end. Those before must all have been read. */
  @Nullable Iterator<?> next() throws IOException, InterruptedException, FetchFailedException {
    while (true) {
      BlockBatch open = batch;
      if (open != null && nextOffset < open.length()) {
        Iterator<?> records = decodeNextRange(open);
        if (records != null) {
          return records;
        }
      } else if (!takeBatch()) {
        return null;
      }
    }
  }

  private boolean takeBatch() throws IOException, InterruptedException, FetchFailedException {
    holdings.closeBatch();
    if (!source.hasNext()) {
      holdings.close();
      return false;
    }
    BlockResult result = source.take();
    if (!(result instanceof BlockBatch taken)) {
      throw failures.of(result);
    }
    batch = taken;
    nextBlock = 0;
    nextOffset = 0;
    holdings.hold(taken);
    return true;
  }

  /** Null if the range has no records, or will be delivered again. */
  private @Nullable Iterator<?> decodeNextRange(BlockBatch open) throws IOException {
    int first = nextBlock++;
    long length =
        first == 0 && decoder.mayJoin(open) ? open.length() : open.extentOf(first).length();
    BatchStream raw = open.open(nextOffset, length);
    nextOffset += length;
    opening = true;
    deliveredAgain = false;
    try {
      Iterator<?> records =
          decoder.records(
              blocks.idOf(open.blocks().get(first)),
              open,
              raw,
              cause -> errorFor(open, first, raw, cause));
      return records.hasNext() && !deliveredAgain ? records : null;
    } catch (IOException | RuntimeException e) {
      if (!deliveredAgain) {
        throw e;
      }
      return null;
    } finally {
      opening = false;
    }
  }

  private Exception errorFor(BlockBatch open, int first, BatchStream raw, IOException cause) {
    boolean taskIsEnding = holdings.areClosed() || task.isInterrupted();
    if (opening && !taskIsEnding && (deliveredAgain || source.deliverAgain(open, first))) {
      deliveredAgain = true;
      nextOffset = open.length();
      return new IOException("The block is being fetched again", cause);
    }
    return failures.inDecoding(
        open, Math.max(first, open.blockAt(raw.position() - 1)), cause, taskIsEnding, opening);
  }
}
