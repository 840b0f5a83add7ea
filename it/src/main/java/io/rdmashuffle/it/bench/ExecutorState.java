package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Executors;
import java.io.Serializable;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Map;

/**
 * What an executor reports after a run.
 *
 * @param bufferBytes the JVM's direct buffers
 */
record ExecutorState(Map<String, Long> counters, long bufferBytes) implements Serializable {
  static ExecutorState local() throws ReflectiveOperationException {
    long direct =
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .filter(pool -> pool.getName().equals("direct"))
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum();
    return new ExecutorState(Executors.localCounters(), direct);
  }
}
