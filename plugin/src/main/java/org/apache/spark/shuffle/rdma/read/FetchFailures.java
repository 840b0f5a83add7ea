package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnreadableBlockException;
import java.io.IOException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.jspecify.annotations.Nullable;

/**
 * Words what went wrong with a block for Spark's scheduler. Creating a fetch failure marks the task
 * as having had one, so throw it at once.
 */
record FetchFailures(ReadServices services, TrackedBlocks blocks) {
  /** For a result that is no batch. */
  FetchFailedException of(BlockResult result) {
    BlockRef first = result.blocks().get(0);
    if (result instanceof BlockResult.HandedBack back) {
      String message = back.why().getMessage() + " (spark.shuffle.rdma.fallback.enabled is false.)";
      return failure(back.peer(), first, message, back.why());
    }
    return failure(result.peer(), first, ((BlockResult.Damaged) result).message(), null);
  }

  /** Never an EOFException, which a serializer would take for the end of the records. */
  Exception inDecoding(
      BlockBatch batch, int index, IOException cause, boolean taskIsEnding, boolean opening) {
    BlockRef block = batch.blocks().get(index);
    boolean unreadable = ExceptionUtils.indexOfType(cause, UnreadableBlockException.class) >= 0;
    String message =
        "Cannot %s shuffle %s, %s, from %s: %s"
            .formatted(
                unreadable ? "read" : "decode", blocks.shuffleId, block, batch.peer(), cause);
    ShuffleFormat format = services.format();
    boolean sparkNotices = format.detectsCorruption || (opening && format.findsDamageOnOpening());
    if (taskIsEnding || !(unreadable || sparkNotices)) {
      return new IOException(message, cause);
    }
    String advice =
        unreadable
            ? "Check that host's disks."
            : CorruptionDiagnosis.of(services, blocks.shuffleId, batch, index);
    return failure(batch.peer(), block, message + ". " + advice, cause);
  }

  private FetchFailedException failure(
      PeerId peer, BlockRef block, String message, @Nullable Throwable cause) {
    return new FetchFailedException(
        blocks.addressOf(peer),
        blocks.shuffleId,
        block.mapId(),
        block.mapIndex(),
        block.partition(),
        message,
        cause);
  }
}
