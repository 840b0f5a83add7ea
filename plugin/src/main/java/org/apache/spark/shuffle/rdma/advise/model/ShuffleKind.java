package org.apache.spark.shuffle.rdma.advise.model;

import java.util.Set;

/** What a shuffle carries, as far as the names of its operators tell. */
enum ShuffleKind {
  SQL,
  /** Records of an RDD that are combined on the map side and in the reader. */
  COMBINED,
  /** Records of an RDD that only the reader combines. */
  GROUPED,
  /** Records of an RDD that the reader sorts. */
  SORTED,
  RECORDS;

  private static final Set<String> COMBINING =
      Set.of(
          "reduceByKey",
          "combineByKey",
          "combineByKeyWithClassTag",
          "aggregateByKey",
          "foldByKey",
          "countByKey",
          "countByValue",
          "countApproxDistinctByKey",
          "distinct",
          "treeAggregate",
          "treeReduce");
  private static final Set<String> SORTING =
      Set.of("sortByKey", "sortBy", "repartitionAndSortWithinPartitions");

  /** Takes an RDD at either end of a shuffle, and the operator that made it. */
  static ShuffleKind of(String rddName, String operator) {
    if (rddName.equals("ShuffledRowRDD")
        || operator.endsWith("Exchange")
        || operator.equals("AQEShuffleRead")) {
      return SQL;
    }
    if (COMBINING.contains(operator)) {
      return COMBINED;
    }
    if (operator.equals("groupByKey") || operator.equals("groupBy")) {
      return GROUPED;
    }
    return SORTING.contains(operator) ? SORTED : RECORDS;
  }
}
