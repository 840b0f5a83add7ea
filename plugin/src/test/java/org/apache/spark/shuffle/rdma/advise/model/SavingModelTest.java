package org.apache.spark.shuffle.rdma.advise.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.spark.shuffle.rdma.write.WritePlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SavingModelTest {
  @ParameterizedTest
  @CsvSource({
    // Partitions, records, write time, and the saving that the manual's table gives.
    "400, 0, 100, 50",
    "200, 0, 100, 66",
    "200, 0, 10, 10",
    "400, 250000, 100, 150",
    "400, 9000000, 100, 250",
    "200, 9000000, 1100, 750"
  })
  void aWritersSavingKeepsToItsLimits(int partitions, long records, long millis, double saved) {
    LoggedStage stage = new LoggedStage(0);
    stage.writes = ShuffleKind.SQL;
    stage.partitions = partitions;
    stage.totals.tasks = 1;
    stage.totals.taskMillis = 1000;
    stage.totals.writtenBytes = 1 << 20;
    stage.totals.recordsWritten = records;
    stage.totals.writeNanos = millis * 1_000_000;

    WritePlan plan =
        new WritePlan.Ours(
            WritePlan.Records.SQL_ROWS,
            partitions <= 200 ? WritePlan.Memory.BYPASS_HEAP : WritePlan.Memory.EXECUTION_ON_HEAP);
    assertThat(new SavingModel(1, true, false, unused -> plan).of(stage).likelyMillis())
        .isEqualTo(saved);
  }

  @ParameterizedTest
  @CsvSource({"reduceByKey, 100000, 220", "reduceByKey, 900000, 600", "groupByKey, 100000, 40"})
  void aStageThatCombinesGains(String operator, long records, double saved) {
    LoggedStage stage = new LoggedStage(0);
    stage.reads = ShuffleKind.of("ShuffledRDD", operator);
    stage.writes = stage.reads;
    stage.totals.taskMillis = 1000;
    stage.totals.writtenBytes = 1 << 20;
    stage.totals.recordsRead = records;
    stage.totals.recordsWritten = records;

    WritePlan plan = new WritePlan.Ours(WritePlan.Records.KRYO, WritePlan.Memory.COMBINER);
    assertThat(new SavingModel(1, true, false, unused -> plan).of(stage).likelyMillis())
        .isEqualTo(saved);
  }

  @Test
  void noRangeIsWiderThanAFactorOfTwoOrTenPoints() {
    for (long shuffling : List.of(10_000L, 6_500L, 900L)) {
      for (int likely = 0; likely <= shuffling * 3 / 4; likely++) {
        Saving saving = new Saving(likely, 10_000, shuffling);
        int low = saving.lowPercent();
        assertThat(saving.highPercent()).isBetween(low, Math.min(99, Math.max(2 * low, low + 10)));
        assertThat((double) likely).isBetween(saving.lowMillis(), saving.highMillis());
      }
    }
  }
}
