package io.rdmashuffle.transport.verbs;

/**
 * The layout of a {@code wr_id}, which is all that a failed completion tells.
 *
 * <pre>
 * bits 63-32: queue pair's serial | 31: a receive | 30: ends an operation | 29-0: number
 * </pre>
 *
 * A receive's number is its buffer. A send request's is how many requests its completion stands
 * for.
 */
final class WorkRequestId {
  private static final long RECEIVE = 1L << 31;
  private static final long ENDS_OPERATION = 1L << 30;

  private WorkRequestId() {}

  static long ofReceive(int serial, int buffer) {
    return (long) serial << 32 | RECEIVE | buffer;
  }

  static long ofSend(int serial, int requests, boolean endsOperation) {
    return (long) serial << 32 | (endsOperation ? ENDS_OPERATION : 0) | requests;
  }

  static int serial(long id) {
    return (int) (id >>> 32);
  }

  static boolean isReceive(long id) {
    return (id & RECEIVE) != 0;
  }

  static boolean endsOperation(long id) {
    return (id & ENDS_OPERATION) != 0;
  }

  static int number(long id) {
    return (int) (id & (ENDS_OPERATION - 1));
  }
}
