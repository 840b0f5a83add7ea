package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.service.link.ServiceLink;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.storage.DiskBlockManager;
import org.jspecify.annotations.Nullable;

/** Makes an executor's link to its host's service. */
final class ServiceLinks {
  private ServiceLinks() {}

  /** Null where no service can be used. {@code own} gives the executor's record once it has one. */
  static @Nullable ServiceLink of(
      ExecutorTransport.Parts parts, Supplier<Serving> own, Scheduler timer) {
    SparkConf conf = parts.conf();
    String socket = Settings.SERVICE_SOCKET.in(conf);
    // A service lists the outputs of all executors together, so no two may have the same id.
    if (socket.isEmpty() || parts.format().reusesMapIds()) {
      return null;
    }
    DiskBlockManager disks = parts.blockManager().diskBlockManager();
    try {
      Notice.Hello hello =
          new Notice.Hello(
              applicationOf(conf),
              Stream.of(disks.localDirs()).map(File::getAbsolutePath).toList(),
              disks.subDirsPerLocalDir(),
              parts.format().verifier() == null ? "" : parts.format().checksumAlgorithm);
      return new ServiceLink(
          Path.of(socket), hello, executor(parts.records(), own), timer, parts.counters());
    } catch (IllegalArgumentException e) {
      Log.of(ServiceLinks.class).info("No host service can serve this executor: " + e.getMessage());
      return null;
    }
  }

  /**
   * Another attempt of a YARN application has the same id, and counts its shuffles and maps from
   * zero again.
   */
  static String applicationOf(SparkConf conf) {
    return "%.200s (driver %.200s:%.8s, started at %.24s)"
        .formatted(
            conf.get("spark.app.id", ""),
            conf.get("spark.driver.host", ""),
            conf.get("spark.driver.port", ""),
            conf.get("spark.app.startTime", ""));
  }

  private static ServiceLink.Owner executor(EndpointRecordExchange records, Supplier<Serving> own) {
    return new ServiceLink.Owner() {
      @Override
      public void name(@Nullable Serving service) throws IOException {
        if (service != null && Collections.disjoint(kindsOf(service), kindsOf(own.get()))) {
          throw new UnavailableException(
              Counter.FALLBACKS_PEER_HAS_NO_TRANSPORT,
              "It has %s, and this executor %s. Give them a transport in common."
                  .formatted(kindsOf(service), kindsOf(own.get())));
        }
        records.republish(own.get().naming(service));
      }

      @Override
      public boolean isConfined() {
        return ExecutorHost.isConfined();
      }
    };
  }

  private static List<Kind> kindsOf(Serving record) {
    return record.addresses().stream().map(Address::kind).distinct().toList();
  }
}
