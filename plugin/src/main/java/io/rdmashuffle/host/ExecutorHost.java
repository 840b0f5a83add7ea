package io.rdmashuffle.host;

/**
 * Where an executor runs.
 *
 * @param memoryBytes the host's or that of the nodes that it is bound to, or zero if no budget can
 *     follow it
 * @param limitBytes the lowest cgroup limit, or {@link Long#MAX_VALUE}
 * @param directBytes the JVM's limit on direct memory
 * @param cores the executor's
 */
public record ExecutorHost(
    HostLimits limits,
    Deployment deployment,
    long memoryBytes,
    long limitBytes,
    long directBytes,
    int cores) {
  /** Whether pages that this process brings in can exhaust anything less than the whole host. */
  public static boolean isConfined() {
    return CgroupLimit.ofThisProcess().confines() || !HostMemory.OF_THIS_PROCESS.isWholeHost();
  }

  /** For an executor that cannot agree with the others on the host. */
  public ExecutorHost withUnknownMemory() {
    return new ExecutorHost(limits, deployment, 0, limitBytes, directBytes, cores);
  }

  boolean offersItsMemory() {
    return deployment == Deployment.BARE && memoryBytes > 0;
  }
}
