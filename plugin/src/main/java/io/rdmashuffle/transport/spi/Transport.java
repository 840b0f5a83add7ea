package io.rdmashuffle.transport.spi;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Token;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One RDMA device, or the TCP stack, with the threads that drive it. Thread-safe. */
public interface Transport {
  Kind kind();

  /** The local addresses to listen on and connect from: one for each rail. Never changes. */
  List<Link> links();

  /** How many regions the device has room for, beside those of its connections. */
  default int maxRegions() {
    return Integer.MAX_VALUE;
  }

  /** The most pinned memory that the connections to and from one peer take, on all links. */
  default long queueBytesPerPeer() {
    return 0;
  }

  /** Whether a message and the READs of its connection can hold each other up. */
  default boolean ordersMessagesWithReads() {
    return false;
  }

  /** Why the device has failed for good, with the remedy. */
  default Optional<String> failure() {
    return Optional.empty();
  }

  /** Why the device cannot serve a file that is not pinned. Empty if it claims that it can. */
  default Optional<String> pagingObstacle() {
    return Optional.empty();
  }

  /**
   * Maps part of a file read-only, at addresses that no region of this process has had. Empty if
   * this transport needs no such place, and takes any iova.
   */
  default Optional<Memory.Placement> placeForPaging(Path file, long offset, int length)
      throws IOException {
    return Optional.empty();
  }

  /** A new set of regions, which only the connections that are accepted for it can reach. */
  DeviceDomain newDomain() throws IOException;

  /**
   * Listens on one link.
   *
   * @throws java.net.BindException if, and only if, the port is taken
   */
  Listening listen(Link link, int port, Acceptor acceptor) throws IOException;

  /** One attempt. Never blocks or throws; the future is complete by the deadline. */
  CompletableFuture<Connection> connect(Call call);

  /** Ends all listeners, attempts and connections, waits until they have, and refuses new ones. */
  void disconnectAll();

  /** Disconnects all and frees the rest. Registrations are closed before this. */
  void close();

  /** A protection domain on one device. Thread-safe. */
  interface DeviceDomain {
    /**
     * Makes the memory addressable from {@code iova} up. The caller keeps it alive until closed.
     */
    Registration register(Memory memory, long iova, Access access) throws IOException;

    /** Called once. It ends when its last region and its last connection have. */
    default void close() {}
  }

  /**
   * What the connections that show one token get.
   *
   * @param room whether it may have another connection now
   */
  record Tenant(DeviceDomain domain, ConnectionHandler handler, Room room) {}

  /** Never blocks. */
  @FunctionalInterface
  interface Room {
    Room ALWAYS = optional -> true;

    boolean forConnection(boolean optional);
  }

  /**
   * How a listener answers.
   *
   * @param keyIndex told to each peer: which of a region's keys is this transport's
   * @param tenants gives null for a token that opens nothing, and never blocks
   */
  record Acceptor(int keyIndex, Function<Token, @Nullable Tenant> tenants) {}

  /**
   * A connection that is wanted.
   *
   * @param optional whether either side may fail it as {@code BUSY} unless it has room to spare
   */
  record Call(
      Link source,
      InetSocketAddress peer,
      Token token,
      ConnectionHandler handler,
      long deadlineNanos,
      boolean optional) {}

  /** The kernel will not pin this kind of mapping. */
  final class UnpinnableException extends IOException {
    public UnpinnableException(IOException cause) {
      super(cause.getMessage(), cause);
    }
  }

  /**
   * A region on one transport.
   *
   * @param deregister after it the transport never touches the memory, and a READ that it has not
   *     wholly served fails. Run once, and never throws
   */
  record Registration(int lkey, int rkey, Runnable deregister) {
    public void close() {
      deregister.run();
    }
  }

  /** A listener on one link. */
  interface Listening {
    /** What peers are told. */
    Address address();

    /** Frees the port. Twice is harmless. */
    void close();
  }
}
