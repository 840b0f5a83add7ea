package org.apache.spark.shuffle.rdma.read;

import java.util.Comparator;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.package$;
import org.apache.spark.shuffle.rdma.combine.ReduceSideCombiner;
import org.apache.spark.shuffle.rdma.compat.Sorters;
import org.apache.spark.shuffle.rdma.sort.RecordSorter;
import scala.Option;
import scala.collection.Iterator;

/** Aggregates and sorts a task's records, in as many steps as this Spark's reader does. */
@SuppressWarnings({"rawtypes", "unchecked"})
final class CombineAndSort {
  private static final boolean SORTER_COMBINES = !package$.MODULE$.SPARK_VERSION().startsWith("3.");

  private CombineAndSort() {}

  static Iterator<?> apply(
      ReadServices services, ShuffleDependency dependency, Iterator records, TaskContext task) {
    Aggregator aggregator =
        dependency.aggregator().isDefined() ? (Aggregator) dependency.aggregator().get() : null;
    boolean sorts = dependency.keyOrdering().isDefined();
    if (aggregator != null && sorts && SORTER_COMBINES) {
      return sparksSort(
          dependency, Option.apply(forReducers(dependency, aggregator)), records, task);
    }
    Iterator combined =
        aggregator == null ? records : combine(services, dependency, aggregator, records, task);
    if (sorts && services.ownSortEnabled()) {
      return RecordSorter.sort(
          services.env(),
          task,
          (Comparator<Object>) dependency.keyOrdering().get(),
          services.kryo().serializerOf(dependency),
          combined);
    }
    return sorts ? sparksSort(dependency, Option.empty(), combined, task) : combined;
  }

  private static Iterator combine(
      ReadServices services,
      ShuffleDependency dependency,
      Aggregator aggregator,
      Iterator records,
      TaskContext task) {
    // A subclass may combine in a way of its own.
    if (services.ownCombinerEnabled() && aggregator.getClass() == Aggregator.class) {
      return ReduceSideCombiner.combine(
          services.env(), task, forReducers(dependency, aggregator), records);
    }
    return dependency.mapSideCombine()
        ? aggregator.combineCombinersByKey(records, task)
        : aggregator.combineValuesByKey(records, task);
  }

  /** What the map side has combined arrives as combiners, and not as values. */
  private static Aggregator forReducers(ShuffleDependency dependency, Aggregator aggregator) {
    return dependency.mapSideCombine()
        ? new Aggregator<>(
            combined -> combined, aggregator.mergeCombiners(), aggregator.mergeCombiners())
        : aggregator;
  }

  private static Iterator<?> sparksSort(
      ShuffleDependency dependency, Option<?> aggregator, Iterator records, TaskContext task) {
    return Sorters.create(task, aggregator, dependency.keyOrdering(), dependency.serializer())
        .insertAllAndUpdateMetrics(records);
  }
}
