package io.rdmashuffle.protocol;

import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What an executor publishes once, through Spark's block manager, for its reducers. */
public sealed interface EndpointRecord {
  /** Covers this record, the directory, the staging messages and the notices. */
  int VERSION = 3;

  String executorId();

  /**
   * An executor that listens, or a host service as one application sees it.
   *
   * @param nonce differs between any two starts
   * @param queueDepth the work requests that its queue pairs hold
   * @param windowBytes the most that it stages at once
   * @param pagedAlignment what the offset of each READ of its paged regions must be a multiple of,
   *     or 0 if it has none
   * @param directory the root of its directory
   * @param service the host service that has been told of its outputs, or null
   */
  record Serving(
      String executorId,
      long nonce,
      Token token,
      List<Address> addresses,
      int queueDepth,
      int windowBytes,
      int pagedAlignment,
      RemoteRegion directory,
      @Nullable Serving service)
      implements EndpointRecord {
    /** A smaller window would let a peer make us plan a request for every few bytes. */
    public static final int MIN_WINDOW_BYTES = 4096;

    public Serving {
      addresses = List.copyOf(addresses);
      if (addresses.isEmpty() || queueDepth < 1 || windowBytes < MIN_WINDOW_BYTES) {
        throw new IllegalArgumentException("no address, no queue or no window");
      }
      if (pagedAlignment < 0 || Integer.bitCount(pagedAlignment) > 1) {
        throw new IllegalArgumentException("an alignment of " + pagedAlignment + " bytes");
      }
      if (directory.length() != new DirectoryLayout(directory.keyCount()).rootBytes()) {
        throw new IllegalArgumentException("a directory of " + directory.length() + " bytes");
      }
    }

    public Serving naming(@Nullable Serving newService) {
      return new Serving(
          executorId,
          nonce,
          token,
          addresses,
          queueDepth,
          windowBytes,
          pagedAlignment,
          directory,
          newService);
    }
  }

  /** An executor that has no transport, and why. */
  record Absent(String executorId, String reason) implements EndpointRecord {}
}
