package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.util.JarVersion;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/**
 * What came of starting an executor's transport. Either way its peers are told.
 *
 * @param transport null if none runs here
 * @param whyNone the cause and the remedy, if none runs
 */
record TransportOutcome(@Nullable ExecutorTransport transport, UnavailableException whyNone) {
  private static final Log LOG = Log.of(TransportOutcome.class);

  /** A driver runs tasks only in local mode. */
  static TransportOutcome inLocalMode() {
    return new TransportOutcome(
        null, new UnavailableException(Counter.FALLBACKS_NO_TRANSPORT, "Local mode has no peers."));
  }

  static TransportOutcome ofStarting(ExecutorTransport.Parts parts) {
    ExecutorTransport opened = null;
    try {
      TransportConditions.require(new SparkSettings(parts.conf()), parts.format());
      opened = ExecutorTransport.open(parts);
      opened.announce();
      return new TransportOutcome(
          opened, new UnavailableException(Counter.FALLBACKS_NO_TRANSPORT, ""));
    } catch (IOException e) {
      if (opened != null) {
        opened.close();
      }
      return new TransportOutcome(null, announceAbsence(parts, e));
    }
  }

  private static UnavailableException announceAbsence(
      ExecutorTransport.Parts parts, IOException cause) {
    String reason = String.valueOf(cause.getMessage());
    UnavailableException why =
        cause instanceof UnavailableException known
            ? known
            : new UnavailableException(Counter.FALLBACKS_NO_TRANSPORT, reason);
    // Then every executor has Spark's reader, and none asks for a record.
    boolean unsupported = why.fallbackCause() == Counter.FALLBACKS_UNSUPPORTED;
    LOG.warn(
        "absent",
        "RDMA Shuffle %s is not in use on this executor, so %s. %s"
            .formatted(
                JarVersion.get(),
                unsupported || Settings.FALLBACK.in(parts.conf())
                    ? "Spark's own transfer moves its blocks"
                    : "remote fetches will fail, since the fallback is switched off",
                reason));
    try {
      if (!unsupported) {
        parts
            .records()
            .publish(new EndpointRecord.Absent(parts.blockManager().executorId(), reason));
      }
    } catch (IOException e) {
      LOG.debug("Peers will not learn why: " + e);
    }
    return why;
  }
}
