package org.apache.spark.shuffle.rdma.settings;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.util.HostLimits;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComponentOptionsTest {
  private static final HostLimits LIMITS = new HostLimits(Long.MAX_VALUE, 1024, 4096);

  @ParameterizedTest(name = "{0} regions on the device")
  @CsvSource({"1000000, 4096", "1000, 500"})
  void regionsStayWellBelowWhatTheDeviceAllows(int deviceRegions, int expected) throws IOException {
    SparkConf conf = new SparkConf(false);
    assertThat(
            ComponentOptions.serve(conf, MemoryPlan.of(conf, LIMITS, 1), LIMITS, deviceRegions)
                .maxRegions())
        .isEqualTo(expected);
  }

  @ParameterizedTest(name = "fallback {0}, {1}={2}")
  @CsvSource({
    "true, spark.network.timeout, 300s, 15, 30",
    "false, spark.app.name, defaults, 120, 120",
    "false, spark.network.timeout, 300s, 300, 300",
    "false, spark.shuffle.io.connectionTimeout, 10min, 600, 600",
    "false, spark.network.timeout, 20s, 20, 30",
    "false, spark.shuffle.rdma.readTimeout, 5s, 120, 5"
  })
  void withoutAFallbackTheDeadlinesAreAsLongAsSparks(
      String fallback, String key, String value, int connectSeconds, int readSeconds)
      throws IOException {
    SparkConf conf = new SparkConf(false).set(Settings.FALLBACK.key(), fallback).set(key, value);
    PeerOptions peers =
        ComponentOptions.fetch(conf, MemoryPlan.of(conf, LIMITS, 1), new ShuffleFormat(conf))
            .peers();
    assertThat(peers.connectTimeout()).hasSeconds(connectSeconds);
    assertThat(peers.readTimeout()).hasSeconds(readSeconds);
  }
}
