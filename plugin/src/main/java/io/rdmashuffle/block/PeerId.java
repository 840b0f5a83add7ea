package io.rdmashuffle.block;

/** An executor, and where Spark's own transfer reaches its blocks, or else a host service. */
public record PeerId(String executorId, String host, int port) {
  private static final int NO_PORT = -1;

  /** One start of a host service, as this application sees it. */
  public static PeerId ofService(long nonce, String host) {
    return new PeerId("service-" + Long.toHexString(nonce), host, NO_PORT);
  }

  public boolean isService() {
    return port == NO_PORT;
  }

  @Override
  public String toString() {
    return (isService() ? "the host service" : "executor " + executorId) + " on " + host;
  }
}
