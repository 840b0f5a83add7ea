package org.apache.spark.shuffle.rdma.combine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.Aggregator;
import org.apache.spark.shuffle.rdma.sort.RecordBuffer;
import org.apache.spark.util.collection.PartitionedAppendOnlyMap;
import org.apache.spark.util.collection.SizeTrackingAppendOnlyMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Both tables beside Spark's own. */
class TablesTest {
  private static final Aggregator<Object, Object, Object> KEEP_LAST =
      new Aggregator<>(value -> value, (old, value) -> value, (left, right) -> right);

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 15, 44, 45, 46, 1000, 100_000})
  void aReducersResultsComeInSparksOrder(int keys) {
    Random random = new Random(keys);
    RecordBuffer ours = new ReduceSideTable(KEEP_LAST);
    SizeTrackingAppendOnlyMap<Object, Object> sparks = new SizeTrackingAppendOnlyMap<>();
    for (int record = 0; record < 3 * keys; record++) {
      int number = record < keys ? record : random.nextInt(keys);
      Object key = number == 7 ? null : number % 3 == 0 ? "key " + number : (Object) (long) number;
      Object value = random.nextInt(20) == 0 ? List.of(record) : record;
      ours.add(key, value);
      sparks.update(key, value);
    }

    List<Object> expected = new ArrayList<>();
    sparks.iterator().foreach(expected::add);
    List<Object> actual = new ArrayList<>();
    ours.whole().forEachRemaining(actual::add);
    assertThat(actual).hasSize(keys).isEqualTo(expected);
  }

  /** Spark spills by these estimates, at whatever record its memory runs out. */
  @ParameterizedTest
  @ValueSource(ints = {0, 30, 1000})
  void theEstimatesAreCloseToSparksOrBelow(int valueBytes) {
    RecordBuffer reduceSide = new ReduceSideTable(KEEP_LAST);
    RecordBuffer mapSide = new MapSideTable(KEEP_LAST, (key, value) -> 0, 1, counts -> {});
    SizeTrackingAppendOnlyMap<Object, Object> sparksReduceSide = new SizeTrackingAppendOnlyMap<>();
    PartitionedAppendOnlyMap<Object, Object> sparksMapSide = new PartitionedAppendOnlyMap<>();
    long[] sums = new long[4];
    for (long key = 1000; key < 101_000; key++) {
      byte[] value = new byte[valueBytes];
      reduceSide.add(key, value);
      mapSide.add(key, value);
      sparksReduceSide.update(key, value);
      sparksMapSide.insert(0, key, value);
      sums[0] += reduceSide.estimatedBytes();
      sums[1] += sparksReduceSide.estimateSize();
      sums[2] += mapSide.estimatedBytes();
      sums[3] += sparksMapSide.estimateSize();
    }
    assertThat(sums[0]).isCloseTo(sums[1], withinPercentage(3));
    // The samples differ here, and Spark's estimate of the largest values is an eighth too low.
    assertThat(sums[2]).isBetween(sums[3] * 6 / 10, sums[3] * 11 / 10);
  }

  @Test
  void theEstimateFollowsNewKeysAfterManyRecordsOfOldOnes() {
    for (RecordBuffer table :
        List.of(
            new ReduceSideTable(KEEP_LAST),
            new MapSideTable(KEEP_LAST, (key, value) -> 0, 1, counts -> {}))) {
      for (int record = 0; record < 2_000_000; record++) {
        table.add(1L, 1L);
      }
      long estimates = 0;
      long payloads = 0;
      for (long keys = 1; keys < 50_000; keys++) {
        table.add(keys, new byte[1000]);
        estimates += table.estimatedBytes();
        payloads += keys * 1000;
      }
      assertThat(estimates).isGreaterThan(payloads * 85 / 100);
    }
  }

  @Test
  void onlySmallRecordsWaitToBeCombined() {
    AtomicInteger calls = new AtomicInteger();
    RecordBuffer table =
        new ReduceSideTable(
            new Aggregator<>(
                value -> calls.incrementAndGet(),
                (old, value) -> calls.incrementAndGet(),
                (left, right) -> left));

    for (Object large : List.of(new byte[1], "x".repeat(1000), new Tuple2<>(1, 2))) {
      calls.set(0);
      table.add(1L, large);
      assertThat(calls).hasValue(1);
      table.add(large, 1L);
      assertThat(calls).hasValue(2);
    }
  }
}
