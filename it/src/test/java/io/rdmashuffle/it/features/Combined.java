package io.rdmashuffle.it.features;

import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** The readers that aggregate and sort. */
record Combined() implements Job {
  @Override
  public String run(SparkSession spark) {
    JavaPairRDD<Long, Long> sums =
        Pairs.SMALL
            .input(Job.contextOf(spark))
            .mapToPair(row -> new Tuple2<>(row._1() % 301, Pairs.hash(row)))
            .groupByKey(4)
            .flatMapValues(Iterable::iterator)
            .mapToPair(row -> new Tuple2<>(row._1() % 53, row._2()))
            .reduceByKey(Long::sum, 4);
    return sums.repartitionAndSortWithinPartitions(new HashPartitioner(3)).collect().toString();
  }
}
