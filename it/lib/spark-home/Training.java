import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.sum;

import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Touches the parts of Spark that tests use, so that their classes get into the archive. */
public final class Training {
  public static void main(String[] args) {
    SparkConf conf =
        new SparkConf()
            .setAppName("training")
            .set("spark.ui.port", "0")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.shuffle.sort.bypassMergeThreshold", "2")
            .set("spark.sql.autoBroadcastJoinThreshold", "-1")
            .set("spark.sql.shuffle.partitions", "3");
    try (JavaSparkContext context = new JavaSparkContext(conf)) {
      JavaPairRDD<Integer, String> pairs =
          context.parallelize(List.of(1, 2, 3, 4), 2).mapToPair(i -> new Tuple2<>(i % 2, "v" + i));
      pairs.reduceByKey(String::concat, 3).join(pairs.groupByKey(2)).count();
      pairs.sortByKey().collect();
      pairs.repartition(3).cache().count();

      SparkSession session = SparkSession.builder().getOrCreate();
      Dataset<Row> rows =
          session
              .range(0, 100, 1, 2)
              .selectExpr("id % 7 AS k", "CAST(id AS DECIMAL(12, 2)) AS v", "string(id) AS s");
      rows.createOrReplaceTempView("t");
      rows.repartition(col("k")).groupBy("s").agg(sum("v"), count("k")).collectAsList();
      session
          .sql(
              "SELECT a.k, sum(a.v * b.v), avg(b.v) FROM t a JOIN t b ON a.k = b.k"
                  + " WHERE a.s LIKE '1%' GROUP BY a.k ORDER BY 2 DESC")
          .collectAsList();
    }
  }
}
