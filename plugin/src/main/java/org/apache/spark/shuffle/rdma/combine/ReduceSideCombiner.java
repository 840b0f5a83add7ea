package org.apache.spark.shuffle.rdma.combine;

import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.rdma.sort.SortedRuns;
import scala.Product2;
import scala.collection.Iterator;

/** Combines a reduce task's records, in place of Spark's {@code ExternalAppendOnlyMap}. */
public final class ReduceSideCombiner {
  private ReduceSideCombiner() {}

  public static Iterator<Object> combine(
      SparkEnv env,
      TaskContext task,
      Aggregator<Object, Object, Object> functions,
      Iterator<Product2<Object, Object>> records) {
    SortedRuns runs = SortedRuns.asSparksMap(env, task);
    return runs.closingAfter(
        MergedKeys.of(
            runs.of(records, () -> new ReduceSideTable(functions)),
            Objects::equals,
            functions.mergeCombiners()));
  }
}
