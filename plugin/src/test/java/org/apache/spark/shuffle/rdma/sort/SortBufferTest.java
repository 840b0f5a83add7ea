package org.apache.spark.shuffle.rdma.sort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import org.apache.spark.util.collection.PartitionedPairBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SortBufferTest {
  private static final int RECORDS = 50_000;

  @Test
  void anObjectThatRecordsShareCountsOnce() {
    byte[] shared = new byte[10 << 20];
    SortBuffer buffer = new SortBuffer((left, right) -> 0);
    long peak = 0;
    for (long key = 0; key < RECORDS; key++) {
      buffer.add(key, new Object[] {shared});
      peak = Math.max(peak, buffer.estimatedBytes());
    }
    assertThat(peak).isBetween((long) shared.length, shared.length + 200L * RECORDS);
  }

  /** So it spills when Spark's sorter would. That has a pair more for each record. */
  @ParameterizedTest
  @ValueSource(ints = {0, 50})
  void theEstimateIsSparksAlsoForRecordsThatGrow(int recordsPerByte) {
    SortBuffer buffer = new SortBuffer((left, right) -> 0);
    PartitionedPairBuffer<Object, Object> sparks = new PartitionedPairBuffer<>(64);
    for (int record = 0; record < RECORDS; record++) {
      Long key = 1000L + record;
      byte[] value = new byte[recordsPerByte == 0 ? 1000 : record / recordsPerByte];
      buffer.add(key, value);
      sparks.insert(0, key, value);
    }
    assertThat(buffer.estimatedBytes()).isCloseTo(sparks.estimateSize(), withinPercentage(5));
  }
}
