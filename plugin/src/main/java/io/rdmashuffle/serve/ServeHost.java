package io.rdmashuffle.serve;

import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Listener;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * What all servers of one process share: an endpoint, its ports, the disk threads and the budgets.
 * Thread-safe.
 */
public final class ServeHost implements AutoCloseable {
  public final Endpoint endpoint;
  public final ServeOptions options;
  final Listener listener;
  final Executor disk;
  private final Charge limit;
  private Charge used = Charge.NOTHING;

  /**
   * Starts to listen. The endpoint stays the caller's, to close after this.
   *
   * @param disk runs what may block
   */
  public ServeHost(Endpoint endpoint, Executor disk, ServeOptions options) throws IOException {
    this.endpoint = endpoint;
    this.options = options;
    this.disk = disk;
    this.limit =
        new Charge(
            options.maxPinnedBytes(),
            options.maxPagedBytes(),
            options.maxDirectoryBytes(),
            options.maxRegions());
    this.listener = endpoint.listen();
  }

  public List<Address> addresses() {
    return listener.addresses();
  }

  /**
   * Takes the charge if {@code spare} would fit beside it, and otherwise says what is lacking. Hold
   * no shared lock, since it calls the pin allowance.
   */
  Charge reserve(Charge charge, Charge spare) {
    Charge lacking = take(charge, spare);
    long pinned = charge.pinnedBytes();
    if (!lacking.isNothing() || pinned == 0 || options.pinAllowance().tryPin(pinned)) {
      return lacking;
    }
    giveBack(charge);
    return new Charge(pinned, 0, 0, 0);
  }

  void refund(Charge charge) {
    if (charge.pinnedBytes() > 0) {
      options.pinAllowance().unpinned(charge.pinnedBytes());
    }
    giveBack(charge);
  }

  private synchronized Charge take(Charge charge, Charge spare) {
    Charge lacking = used.plus(charge).plus(spare).beyond(limit);
    if (lacking.isNothing()) {
      used = used.plus(charge);
    }
    return lacking;
  }

  private synchronized void giveBack(Charge charge) {
    used = used.beyond(charge);
  }

  @Override
  public void close() {
    listener.close();
  }
}
