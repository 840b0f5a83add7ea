package io.rdmashuffle.simulation;

import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.transport.Paging;
import java.time.Duration;
import java.util.zip.CRC32;

/** The settings of a world's executors. Change them before the first executor is made. */
final class Limits {
  static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
  static final Duration READ_TIMEOUT = Duration.ofSeconds(8);
  static final Duration LEASE = Duration.ofSeconds(3);
  static final Duration IDLE_TIMEOUT = Duration.ofMinutes(5);

  int rails = 1;
  long pinnedBytes = 1L << 30;
  int regions = 8192;
  int regionBytes = 1 << 20;
  int pageBytes = 4096;
  long directoryBytes = 1L << 30;
  int windows = 2;
  int windowBytes = 16 << 10;
  int cachedFiles = 64;
  Paging.Mode paging = Paging.Mode.NONE;
  long pagedBytes = 1L << 30;

  /** What the owner's host lets it pin. */
  long allowedBytes = 1L << 30;

  /** Of the last rail. The others have 4096. */
  int mtuBytes = 4096;

  /** Whether messages get connections of their own, as on verbs. */
  boolean messagesApart;

  int poolBytes = BufferOptions.MIN_POOL_BYTES;
  int taskSlots = 1;
  long readAheadBytes = 1 << 20;

  long overflowBytes = 1L << 30;
  long inMemoryBytes = 1 << 20;
  int peers = 1024;
  int connects = 16;
  Duration retryAfter = Duration.ofSeconds(30);
  boolean hasFallback = true;

  /** Whether a reducer that cannot connect hears whether that owner is ending. */
  boolean driverAnswers = true;

  boolean checksums;

  ServeOptions serve(PinAllowance allowance) {
    return serve(pinnedBytes, windows, allowance);
  }

  ServeOptions serve(long pinnedBytes, int windows, PinAllowance allowance) {
    int alignment = paging == Paging.Mode.PAGE_EDGE ? pageBytes : 1;
    return new ServeOptions(
        pinnedBytes,
        regions,
        regionBytes,
        pageBytes,
        directoryBytes,
        windows,
        windowBytes,
        LEASE,
        new Paging(paging, alignment, "simulated"),
        pagedBytes,
        allowance);
  }

  FetchOptions fetch() {
    return new FetchOptions(
        new BufferOptions(poolBytes, taskSlots, readAheadBytes, overflowBytes, inMemoryBytes),
        new PeerOptions(peers, connects, CONNECT_TIMEOUT, READ_TIMEOUT, hasFallback, retryAfter),
        8 << 20,
        checksums ? CRC32::new : null);
  }
}
