package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.buffer.NoRoomException;
import io.rdmashuffle.fetch.peer.FailureKind;
import io.rdmashuffle.fetch.peer.PeerHealth;
import io.rdmashuffle.util.Futures;
import io.rdmashuffle.util.Log;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Decides every retry of one fetch. A block has two attempts by what the directory says, and three
 * staged ones after asking its owner, and then as many with the host service, if there is one. A
 * damaged block is read once more. Thread-safe, since the task finds the damage.
 */
final class RetryPolicy {
  private static final Log LOG = Log.of(RetryPolicy.class);
  private static final int DIRECTORY_ATTEMPTS = 2;
  private static final int ASKING_ATTEMPTS = 3;

  /** A bystander's failure spends no attempt, but even that must have an end. */
  private static final int FREE_ATTEMPTS = 32;

  /**
   * What follows a failure: some blocks are tried again, and the others have spent their attempts,
   * for this reason.
   */
  record Verdict(List<BlockRef> again, List<BlockRef> spent, Supplier<UnavailableException> why) {}

  private static final class History {
    int directoryFailures;
    int askingFailures;
    int freeFailures;
    boolean shortcutFailed;
    boolean mismatched;
    boolean undecodable;
  }

  private final Counters counters;

  /** Only of the blocks that something has happened to. */
  private final IdentityHashMap<BlockRef, History> histories = new IdentityHashMap<>(0);

  RetryPolicy(Counters counters) {
    this.counters = counters;
  }

  /** The blocks that may still be looked for in the directory, under true, and the others. */
  synchronized Map<Boolean, List<BlockRef>> byMayUseDirectory(List<BlockRef> blocks) {
    return histories.isEmpty()
        ? Map.of(true, blocks)
        : blocks.stream()
            .collect(
                Collectors.partitioningBy(
                    block -> historyOf(block).directoryFailures < DIRECTORY_ATTEMPTS));
  }

  synchronized Verdict afterFailure(
      PeerId peer, List<BlockRef> blocks, boolean byDirectory, Throwable thrown) {
    Throwable cause = Futures.unwrap(thrown);
    FailureKind kind = FailureKind.of(cause);
    if (kind == FailureKind.DEFECT) {
      LOG.bug("Unexpected error while fetching", cause);
    } else {
      LOG.debug("A fetch from " + peer + " failed: " + cause);
    }
    if (kind == FailureKind.DEFECT || cause instanceof UnavailableException) {
      return new Verdict(List.of(), blocks, () -> reasonFor(peer, cause, kind));
    }
    List<BlockRef> again = new ArrayList<>();
    List<BlockRef> spent = new ArrayList<>();
    for (BlockRef block : blocks) {
      (spendAttempt(historyOf(block), byDirectory, kind) ? again : spent).add(block);
    }
    counters.add(Counter.RETRIES, again.size());
    return new Verdict(again, spent, () -> reasonFor(peer, cause, kind));
  }

  /** Those that may be asked of a service although their writer could stage them. Each is, once. */
  synchronized List<BlockRef> mayTakeShortcut(List<BlockRef> blocks) {
    return histories.isEmpty()
        ? blocks
        : blocks.stream().filter(block -> !historyOf(block).shortcutFailed).toList();
  }

  synchronized void afterFailedShortcut(List<BlockRef> blocks) {
    blocks.forEach(block -> historyOf(block).shortcutFailed = true);
    counters.add(Counter.RETRIES, blocks.size());
  }

  /** Gives these blocks all their attempts again, for another server. */
  synchronized void startOver(List<BlockRef> blocks) {
    for (BlockRef block : blocks) {
      History history = histories.get(block);
      if (history != null) {
        history.directoryFailures = 0;
        history.askingFailures = 0;
      }
    }
  }

  /** Returns whether an attempt is left. */
  private static boolean spendAttempt(History history, boolean byDirectory, FailureKind kind) {
    if (kind == FailureKind.BYSTANDER && history.freeFailures < FREE_ATTEMPTS) {
      history.freeFailures++;
    } else if (byDirectory) {
      history.directoryFailures++;
    } else {
      history.askingFailures++;
    }
    return history.askingFailures < ASKING_ATTEMPTS;
  }

  private static UnavailableException reasonFor(PeerId peer, Throwable cause, FailureKind kind) {
    if (cause instanceof UnavailableException known) {
      return known;
    }
    if (kind == FailureKind.DEFECT) {
      return new UnavailableException(
          Counter.FALLBACKS_READ_FAILED,
          "The plugin failed on this executor (%s). Report it with this executor's log."
              .formatted(cause));
    }
    return cause instanceof NoRoomException
        ? new UnavailableException(
            Counter.FALLBACKS_READ_FAILED, String.valueOf(cause.getMessage()))
        : PeerHealth.readsKeepFailing(peer, cause);
  }

  /** Whether a batch is read again after this block of it differed from its checksum. */
  synchronized boolean afterMismatch(List<BlockRef> batch, BlockRef bad) {
    History history = historyOf(bad);
    boolean first = !history.mismatched;
    history.mismatched = true;
    batch.forEach(block -> historyOf(block).shortcutFailed = true);
    counters.add(Counter.RETRIES, first ? batch.size() : 0);
    return first;
  }

  /** Whether these blocks are read again after the first of them did not decode. */
  synchronized boolean afterUndecodable(List<BlockRef> blocks) {
    History history = historyOf(blocks.get(0));
    boolean first = !history.undecodable;
    history.undecodable = true;
    counters.add(Counter.RETRIES, first ? blocks.size() : 0);
    return first;
  }

  /** A block that has differed from its checksum never takes the fallback, which has no check. */
  synchronized BlockResult giveUp(PeerId peer, List<BlockRef> blocks, UnavailableException why) {
    for (BlockRef block : blocks) {
      History history = histories.get(block);
      if (history != null && history.mismatched) {
        return BlockResult.Damaged.byChecksum(peer, blocks, block, "and could not be read again");
      }
    }
    return new BlockResult.HandedBack(peer, blocks, why);
  }

  private History historyOf(BlockRef block) {
    return histories.computeIfAbsent(block, unused -> new History());
  }
}
