package io.rdmashuffle.block;

/** An executor, and where Spark's own transfer reaches its blocks. */
public record PeerId(String executorId, String host, int port) {
  @Override
  public String toString() {
    return "executor " + executorId + " on " + host;
  }
}
