package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.Block;
import io.rdmashuffle.fetch.Delivery;
import io.rdmashuffle.fetch.PeerId;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.CheckedInputStream;
import java.util.zip.Checksum;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;

/** Has the owner of a block that does not decode say whether its disk or the way is at fault. */
final class Diagnosis {
  private Diagnosis() {}

  /** A sentence that uses Spark's names for the causes. Waits for Spark's RPC, to its deadline. */
  static String of(ExecutorShuffle shuffle, int shuffleId, Delivery from, Block block) {
    if (!shuffle.format.hasChecksums()) {
      return "With spark.shuffle.checksum.enabled the cause could be told.";
    }
    Cause cause = causeOf(shuffle, shuffleId, from, block);
    if (cause == Cause.DISK_ISSUE || cause == Cause.NETWORK_ISSUE) {
      return "The block is corrupted due to " + cause + ".";
    }
    return cause == Cause.CHECKSUM_VERIFY_PASS
        ? "Its bytes are those that were written."
        : "The block is corrupted but the cause is unknown.";
  }

  private static Cause causeOf(ExecutorShuffle shuffle, int shuffleId, Delivery from, Block block) {
    String algorithm = shuffle.format.checksumAlgorithm();
    Checksum received = ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm);
    long offset =
        from.blocks().stream()
            .takeWhile(each -> !each.equals(block))
            .mapToLong(Block::length)
            .sum();
    try (var bytes = new CheckedInputStream(from.open(offset, block.length()), received)) {
      bytes.transferTo(OutputStream.nullOutputStream());
    } catch (IOException unreadable) {
      return Cause.UNKNOWN_ISSUE;
    }
    PeerId owner = from.peer();
    return shuffle
        .env
        .blockManager()
        .blockStoreClient()
        .diagnoseCorruption(
            owner.host(),
            owner.port(),
            owner.executorId(),
            shuffleId,
            block.mapId(),
            block.partition(),
            received.getValue(),
            algorithm);
  }
}
