package org.apache.spark.shuffle.rdma.settings;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.util.HostLimits;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComponentOptionsTest {
  @ParameterizedTest(name = "{0} regions on the device, {1} files, tcp {2}")
  @CsvSource({
    "1000000, 1024, false, 4096",
    "1000, 1024, false, 500",
    "1000000, 1024, true, 256",
    "100, 1024, true, 50"
  })
  void regionsStayWellBelowWhatTheHostAllows(
      int deviceRegions, long openFiles, boolean hasTcp, int expected) throws IOException {
    SparkConf conf = new SparkConf(false);
    HostLimits limits = new HostLimits(Long.MAX_VALUE, openFiles, 4096);
    MemoryPlan plan = MemoryPlan.of(conf, limits, 1);

    assertThat(ComponentOptions.serve(conf, plan, limits, deviceRegions, hasTcp).maxRegions())
        .isEqualTo(expected);
  }
}
