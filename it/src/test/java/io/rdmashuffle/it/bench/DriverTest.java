package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.LocalSpark;
import io.rdmashuffle.it.jobs.Workloads;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class DriverTest extends LocalSpark {
  @Test
  void oneApplicationRunsBothStockSettings() {
    Driver driver = new Driver(spark);

    driver.chooseWriter(true);
    assertThat(nextHandle()).isEqualTo("SerializedShuffleHandle");
    driver.chooseWriter(false);
    assertThat(nextHandle()).isEqualTo("BypassMergeSortShuffleHandle");
  }

  @Test
  void runTimesTheReduceStageAndLeavesNoFiles() throws Exception {
    String spec = "tiny:rows=1000:maps=3:reducers=4";

    Sample sample = new Driver(spark).sample(Trial.run(Variant.STOCK, spec));

    assertThat(sample.figures().get(Metric.REDUCE))
        .isPositive()
        .isLessThan(sample.figures().get(Metric.JOB));
    assertThat(sample.figures().get(Metric.TASK_CPU))
        .isPositive()
        .isLessThan(sample.figures().get(Metric.CPU));
    for (File directory : SparkEnv.get().blockManager().diskBlockManager().localDirs()) {
      try (Stream<Path> files = Files.walk(directory.toPath())) {
        assertThat(files.filter(Files::isRegularFile)).isEmpty();
      }
    }
    assertThat(sample.answer()).isEqualTo(Workloads.parse(spec).run(spark).toString());
  }

  private static String nextHandle() {
    Object dependency =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelizePairs(List.of(new Tuple2<>(1, 1)))
            .partitionBy(new HashPartitioner(2))
            .rdd()
            .dependencies()
            .head();
    return ((ShuffleDependency<?, ?, ?>) dependency).shuffleHandle().getClass().getSimpleName();
  }
}
