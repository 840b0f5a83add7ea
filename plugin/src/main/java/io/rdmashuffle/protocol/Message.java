package io.rdmashuffle.protocol;

import io.rdmashuffle.transport.RemoteRegion;
import java.time.Duration;
import java.util.List;

/**
 * The messages of the staged path. A reducer asks for blocks' bytes, READs the window that the
 * owner leased to it, and releases the lease. It first asks where they lie only if the directory
 * does not say. {@link Messages} encodes them.
 */
public sealed interface Message {
  /** The most items in one message. */
  int MAX_ITEMS = 80;

  /** How many requests a reducer may always have open with an owner. */
  int MIN_OPEN_REQUESTS = 4;

  /** The most that an owner's answer can allow. */
  int MAX_OPEN_REQUESTS = 16;

  /** The reducer's number for a request, which the answer repeats; in a release, the lease's. */
  long id();

  /** A block of the shuffle that a message names: one partition, or several adjacent ones. */
  record BlockName(long mapId, int partition, int partitions) {
    public BlockName {
      if (partition < 0 || partitions < 1 || partition > Integer.MAX_VALUE - partitions) {
        throw new IllegalArgumentException(partitions + " partitions from " + partition);
      }
    }
  }

  /** Bytes of one commit of a map output. */
  record Range(long mapId, int generation, long offset, int length) {
    public Range {
      if (offset < 0 || length < 1 || offset + length < 0) {
        throw new IllegalArgumentException(length + " bytes at offset " + offset);
      }
    }
  }

  /** Asks where blocks lie. */
  record Locate(long id, int shuffleId, List<BlockName> blocks) implements Message {}

  /** Answers {@link Locate}, block by block. */
  record Located(long id, List<Extent> extents) implements Message {}

  /** Asks for ranges to be copied, one after the other, into a window. */
  record Stage(long id, int shuffleId, List<Range> ranges) implements Message {}

  /**
   * Answers {@link Stage}. The window's keys stop working when the lease expires.
   *
   * @param openRequests how many the reducer may keep open from now on
   */
  record Staged(long id, long leaseId, int openRequests, RemoteRegion window) implements Message {
    public Staged {
      if (openRequests < MIN_OPEN_REQUESTS || openRequests > MAX_OPEN_REQUESTS) {
        throw new IllegalArgumentException(openRequests + " open requests");
      }
    }
  }

  /**
   * Tells a host service that a shuffle is being read, so that its outputs come first. A reducer
   * repeats it while it reads on.
   */
  record Reading(long id, int shuffleId) implements Message {
    /** How long the service believes it. */
    public static final Duration LASTS = Duration.ofSeconds(10);

    /**
     * How long the service may keep a shuffle's first readers waiting while it registers outputs.
     */
    public static final Duration LONGEST_WAIT = Duration.ofSeconds(3);
  }

  /** Answers {@link Reading}, when the directory is worth a look. */
  record Ready(long id) implements Message {}

  /** Gives a window back. */
  record Release(long id) implements Message {}

  /** Answers any request that is not served: for now if the owner is busy, else for good. */
  record Refused(long id, boolean busy) implements Message {}
}
