package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class ShapesTest {
  static final List<Pairs> SHAPES =
      List.of(
          new Pairs(1, 5000, 10_000, 8, 1),
          new Pairs(5000, 1, 2, 8, 1),
          new Pairs(3000, 3000, 3, 8, 1));

  private static TestCluster cluster;

  @BeforeAll
  static void startCluster() {
    cluster =
        Checks.tcp().coresPerExecutor(2).set("spark.shuffle.rdma.directoryBytes", "256m").start();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @ParameterizedTest
  @FieldSource("SHAPES")
  void isRightWithADirectoryInProportionToSparksIndex(Pairs shape) {
    JavaSparkContext context = cluster.context();
    JavaPairRDD<Long, byte[]> shuffled = shape.shuffled(context);
    long idleBytes = cluster.counters().get("directory.bytes");

    Map<String, Long> grown =
        cluster.countersOf(
            () -> assertThat(Pairs.answer(shuffled)).isEqualTo(shape.answerWithoutSpark()));

    // A low limit on open files leaves room for fewer regions than there are outputs.
    Checks.assertCarried(grown, "tcp");

    // An entry is twice Spark's, tiles are half full at least, and each output has a header.
    long indexBytes = Long.BYTES * (shape.reducers() + 1L) * shape.maps();
    assertThat(cluster.counters().get("directory.bytes") - idleBytes)
        .isPositive()
        .isLessThan(4 * indexBytes + 256L * shape.maps() + (128 << 10));
    shuffled.rdd().cleanShuffleDependencies(true);
    assertThat(cluster.counters()).containsEntry("directory.bytes", idleBytes);
  }
}
