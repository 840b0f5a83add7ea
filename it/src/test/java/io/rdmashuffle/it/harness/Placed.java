package io.rdmashuffle.it.harness;

import io.rdmashuffle.it.jobs.SerializableSupplier;
import java.util.List;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import scala.collection.Iterator;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.Nil$;
import scala.collection.immutable.Seq;

/** An RDD whose tasks run on chosen executors, so that a test knows which blocks are remote. */
public final class Placed<T> extends RDD<T> {
  private static final long serialVersionUID = 1;

  private final RDD<T> rows;
  private final String[] executors;

  private Placed(RDD<T> rows, String[] executors) {
    super(rows, rows.elementClassTag());
    this.rows = rows;
    this.executors = executors;
  }

  /** Without this, a task whose executor is busy or stopped soon goes to another. */
  public static TestCluster.Builder enforcedIn(TestCluster.Builder cluster) {
    return cluster
        .set("spark.locality.wait", "1h")
        .set("spark.shuffle.reduceLocality.enabled", "false");
  }

  /** Deals the partitions out to these executors in turn. */
  public static <T> JavaRDD<T> on(JavaRDD<T> rows, String... executors) {
    return new Placed<>(rows.rdd(), executors).toJavaRDD();
  }

  public static <K, V> JavaPairRDD<K, V> on(JavaPairRDD<K, V> rows, String... executors) {
    return JavaPairRDD.fromJavaRDD(on(rows.rdd().toJavaRDD(), executors));
  }

  /** Runs {@code action} in a task on one executor, and needs nothing of the others. */
  public static <T> T call(
      JavaSparkContext context, String executor, SerializableSupplier<T> action) {
    return on(context.parallelize(List.of(0), 1), executor).map(x -> action.get()).collect().get(0);
  }

  @Override
  public Partition[] getPartitions() {
    return rows.partitions();
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext task) {
    return rows.iterator(partition, task);
  }

  /** The return type is Scala 2.13's, and the compiler adds a bridge that has 2.12's. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public Seq<String> getPreferredLocations(Partition partition) {
    String executor = executors[partition.index() % executors.length];
    return new $colon$colon("executor_anyhost_" + executor, Nil$.MODULE$);
  }
}
