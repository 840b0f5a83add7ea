package org.apache.spark.shuffle.rdma.sort;

import java.util.Comparator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/** Sorts one task's records by key, in place of Spark's sorter. */
public final class RecordSorter {
  private RecordSorter() {}

  public static Iterator<Object> sort(
      SparkEnv env,
      TaskContext task,
      Comparator<Object> ordering,
      Serializer serializer,
      Iterator<Product2<Object, Object>> records) {
    SortedRuns runs = SortedRuns.asSparksSorter(env, task, serializer);
    List<java.util.Iterator<Tuple2<?, ?>>> all = runs.of(records, () -> new SortBuffer(ordering));
    return runs.closingAfter(all.size() == 1 ? all.get(0) : new MergedRuns(all, ordering));
  }
}
