package org.apache.spark.shuffle.rdma.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.counters.Counter;
import java.util.function.IntFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.shuffle.rdma.write.WritePlan.Memory;
import org.apache.spark.shuffle.rdma.write.WritePlan.Records;
import org.apache.spark.shuffle.rdma.write.WritePlan.Shuffle;
import org.apache.spark.shuffle.rdma.write.WritePlan.SparkWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WritePlanTest {
  @ParameterizedTest
  @CsvSource({
    "BYPASS, false, BYPASS_HEAP",
    "BYPASS, true, BYPASS_HEAP",
    "SERIALIZED, false, EXECUTION_ON_HEAP",
    "SERIALIZED, true, EXECUTION_OFF_HEAP",
    "COMBINING, true, COMBINER"
  })
  void takesTheMemoryThatSparksWriterWould(SparkWriter sparks, String offHeap, Memory memory) {
    assertThat(
            plan(
                "spark.memory.offHeap.enabled",
                offHeap,
                new Shuffle(sparks, Records.KRYO, 9, false)))
        .isEqualTo(new WritePlan.Ours(Records.KRYO, memory));
  }

  @ParameterizedTest
  @CsvSource({
    "spark.shuffle.rdma.writer.enabled, false",
    "spark.io.crypto.cipher.transformation, AES/CBC/PKCS5Padding",
    "spark.io.compression.codec, com.example.Codec",
    "spark.io.compression.lz4.blockSize, 0",
    "spark.shuffle.sort.io.plugin.class, com.example.Store"
  })
  void namesTheSettingThatLeavesItToSpark(String key, String value) {
    WritePlan plan = plan(key, value, new Shuffle(SparkWriter.BYPASS, Records.SQL_ROWS, 9, false));
    assertThat(((WritePlan.Sparks) plan).reason().meaning).contains(key);
  }

  @ParameterizedTest
  @CsvSource({
    "BYPASS, OTHER, 9, false, serializer",
    "SORTING, KRYO, 9, false, combines",
    "COMBINING, KRYO, 9, true, spark.shuffle.push.enabled",
    "SERIALIZED, SQL_ROWS, 300, true, spark.shuffle.push.enabled"
  })
  void saysWhatInTheShuffleLeavesItToSpark(
      SparkWriter sparks, Records records, int partitions, boolean pushed, String why) {
    WritePlan plan = plan("spark.app.name", "a", new Shuffle(sparks, records, partitions, pushed));
    assertThat(((WritePlan.Sparks) plan).reason().meaning).contains(why);
  }

  @ParameterizedTest
  @CsvSource({"64, 20000", "1024, 65536", "8192, 524288"})
  void takesAsManyPartitionsAsATasksHeapHasRoomFor(long heapMiB, int most) {
    SparkConf conf = new SparkConf(false).set("spark.memory.offHeap.enabled", "true");
    IntFunction<WritePlan> planFor =
        partitions ->
            WritePlan.of(
                new SparkSettings(conf),
                new ShuffleFormat(conf),
                heapMiB << 20,
                new Shuffle(SparkWriter.SERIALIZED, Records.KRYO, partitions, false));

    assertThat(planFor.apply(most))
        .isEqualTo(new WritePlan.Ours(Records.KRYO, Memory.EXECUTION_OFF_HEAP));
    assertThat(planFor.apply(most + 1))
        .isEqualTo(new WritePlan.Sparks(Counter.SPARK_WRITER_PARTITIONS));
  }

  @Test
  void theCombinerTakesAnySerializerAndAnyNumberOfPartitionsUnlessItIsOff() {
    Shuffle shuffle = new Shuffle(SparkWriter.COMBINING, Records.OTHER, 100_000, false);
    String key = "spark.shuffle.rdma.combiner.enabled";

    assertThat(plan(key, "true", shuffle))
        .isEqualTo(new WritePlan.Ours(Records.OTHER, Memory.COMBINER));
    assertThat(((WritePlan.Sparks) plan(key, "false", shuffle)).reason().meaning).contains(key);
  }

  private static WritePlan plan(String key, String value, Shuffle shuffle) {
    SparkConf conf =
        new SparkConf(false).set("spark.io.encryption.enabled", "true").set(key, value);
    return WritePlan.of(new SparkSettings(conf), new ShuffleFormat(conf), 1 << 30, shuffle);
  }
}
