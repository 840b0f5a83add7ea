package io.rdmashuffle.it.features;

import static io.rdmashuffle.it.features.LocalJobs.FORCE_SPILL;
import static io.rdmashuffle.it.features.LocalJobs.assertLikeStock;
import static io.rdmashuffle.it.features.LocalJobs.input;
import static io.rdmashuffle.it.features.LocalJobs.run;
import static io.rdmashuffle.it.features.LocalJobs.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Function1;
import scala.Function2;
import scala.Product2;
import scala.Tuple2;

/** How the combiner treats a job's own partitioner, aggregator and functions. */
@Tag(Tags.CLUSTER)
class CombinerCallsTest {
  private static final AtomicInteger CALLS = new AtomicInteger();

  @Test
  void aKeyMayGoToSeveralPartitions() {
    assertLikeStock(
        Map.of(),
        context ->
            text(input(context, row -> "hot", 999, 1).reduceByKey(new InTurn(), Integer::sum)));
  }

  private static final class InTurn extends Partitioner {
    private int calls;

    @Override
    public int numPartitions() {
      return 4;
    }

    @Override
    public int getPartition(Object key) {
      return calls++ % 4;
    }
  }

  @Test
  void anAggregatorWithItsOwnWayIsAsked() {
    assertLikeStock(
        Map.of(),
        context -> {
          JavaPairRDD<Object, Integer> input = input(context, row -> row % 3, 30, 1);
          var shuffled =
              new ShuffledRDD<Object, Object, Object>(
                      JavaPairRDD.fromJavaRDD(
                              input.map(row -> new Tuple2<>(row._1(), (Object) row._2())))
                          .rdd(),
                      new HashPartitioner(1),
                      input.kClassTag(),
                      input.kClassTag(),
                      input.kClassTag())
                  .setAggregator(new CombinesNothing());
          assertThat(shuffled.count()).isEqualTo(30);
          return true;
        });
  }

  private static final class CombinesNothing extends Aggregator<Object, Object, Object> {
    CombinesNothing() {
      super(
          (Function1<Object, Object> & Serializable) value -> value,
          (Function2<Object, Object, Object> & Serializable) (left, right) -> left,
          (Function2<Object, Object, Object> & Serializable) (left, right) -> left);
    }

    @Override
    @SuppressWarnings("unchecked")
    public scala.collection.Iterator<Tuple2<Object, Object>> combineValuesByKey(
        scala.collection.Iterator<? extends Product2<Object, Object>> records, TaskContext task) {
      return (scala.collection.Iterator<Tuple2<Object, Object>>) records;
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theSwitchDecidesWhoCallsTheFunctionsOnBothSides(boolean enabled) {
    run(
        true,
        Map.of("spark.shuffle.rdma.combiner.enabled", String.valueOf(enabled)),
        context -> {
          List<String> callers =
              input(context, row -> 1, 4, 2)
                  .mapValues(row -> "")
                  .reduceByKey((left, right) -> left + right + isCalledByOurs() + " ", 1)
                  .values()
                  .collect();
          assertThat(callers).containsExactly((enabled + " ").repeat(3));
          assertThat(Executors.counters(context))
              .containsEntry("outputs.ownWriter", enabled ? 2L : 0L)
              .containsEntry("sparkWriter.combines", enabled ? 0L : 2L);
          return true;
        });
  }

  private static boolean isCalledByOurs() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> frame.getClassName().contains(".rdma.combine.")));
  }

  /** The function fails while a table fills, or while the spills of either side are merged. */
  @ParameterizedTest
  @CsvSource({"1, 1, 300", "1, 500, 300", "4, 500, 2100"})
  void aFailingFunctionGivesItsOwnErrorAndLeavesNothing(int maps, int keys, int failingCall) {
    CALLS.set(0);
    run(
        true,
        Map.of(FORCE_SPILL, "100", "spark.shuffle.spill.initialMemoryThreshold", "1000"),
        context -> {
          JavaPairRDD<Object, Integer> sums =
              input(context, row -> row % keys, 1000 * maps, maps)
                  .reduceByKey(
                      (left, right) -> {
                        if (CALLS.incrementAndGet() == failingCall) {
                          throw new IOException("the job's own");
                        }
                        return left;
                      },
                      1);
          assertThatThrownBy(sums::count)
              .hasCauseInstanceOf(IOException.class)
              .hasMessageContaining("the job's own");
          return true;
        });
  }
}
