package org.apache.spark.shuffle.rdma.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.Seeded;
import io.rdmashuffle.testing.Tags;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** One map task writes 40 MB of noise to 300 partitions, with pages of 2 MiB. */
@Tag(Tags.CLUSTER)
class ExecutionPagesTest {
  private static final int MIB = 1 << 20;
  private static final int RECORDS = 10_000;
  private static final int VALUE_BYTES = 4000;

  /** What the task does once it has given the writer three quarters of the records. */
  private static volatile Runnable midway;

  @ParameterizedTest(name = "off the heap: {0}")
  @ValueSource(booleans = {false, true})
  void isChargedWhatItHoldsAndYieldsItToAnotherOperator(boolean offHeap) {
    midway =
        () -> {
          var memory = SparkEnv.get().memoryManager();
          long held = RECORDS * 3L / 4 * VALUE_BYTES;
          assertThat(
                  offHeap
                      ? memory.offHeapExecutionMemoryUsed()
                      : memory.onHeapExecutionMemoryUsed())
              .isEqualTo(memory.executionMemoryUsed())
              .isBetween(held, held + 6 * MIB);
          Operator other = new Operator(TaskContext.get().taskMemoryManager());
          assertThat(other.acquireMemory(64 * MIB)).isBetween(61L * MIB, 63L * MIB);
          other.releaseAtEnd();
        };
    run(conf(offHeap));
  }

  @ParameterizedTest(name = "off the heap: {0}")
  @ValueSource(booleans = {false, true})
  void holdsNoMoreRecordsThanSparksThresholdAllows(boolean offHeap) {
    midway =
        () ->
            assertThat(SparkEnv.get().memoryManager().executionMemoryUsed())
                .isBetween(500L * VALUE_BYTES, 6L * MIB);
    run(conf(offHeap).set("spark.shuffle.spill.numElementsForceSpillThreshold", "1000"));
  }

  private static void run(SparkConf conf) {
    try (JavaSparkContext context = new JavaSparkContext(conf)) {
      long right =
          context
              .parallelize(List.of(0), 1)
              .flatMap(unused -> IntStream.range(0, RECORDS).iterator())
              .mapToPair(ExecutionPagesTest::record)
              .partitionBy(new HashPartitioner(300))
              .filter(pair -> Arrays.equals(pair._2(), Seeded.bytes(pair._1(), VALUE_BYTES)))
              .coalesce(1)
              .count();
      assertThat(right).isEqualTo(RECORDS);
      assertThat(Executors.counters(context)).containsEntry("outputs.ownWriter", 1L);
    }
  }

  private static Tuple2<Integer, byte[]> record(int key) {
    if (key == RECORDS * 3 / 4) {
      midway.run();
    }
    return new Tuple2<>(key, Seeded.bytes(key, VALUE_BYTES));
  }

  private static SparkConf conf(boolean offHeap) {
    return new SparkConf(false)
        .setMaster("local[1]")
        .setAppName("pages")
        .set("spark.ui.enabled", "false")
        .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .set("spark.unsafe.exceptionOnMemoryLeak", "true")
        .set("spark.buffer.pageSize", "2m")
        .set("spark.testing.reservedMemory", "0")
        .set("spark.testing.memory", String.valueOf(64 * MIB))
        .set("spark.memory.fraction", "1")
        .set("spark.memory.storageFraction", "0")
        .set("spark.memory.offHeap.enabled", String.valueOf(offHeap))
        .set("spark.memory.offHeap.size", "64m");
  }

  /** Like the build side of a hash join, it cannot spill. */
  private static final class Operator extends MemoryConsumer {
    Operator(TaskMemoryManager manager) {
      super(manager, manager.getTungstenMemoryMode());
    }

    void releaseAtEnd() {
      TaskCompletionListener release = task -> freeMemory(getUsed());
      TaskContext.get().addTaskCompletionListener(release);
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
      return 0;
    }
  }
}
