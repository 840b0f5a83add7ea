import org.apache.spark.ShuffleSuite;

/** Spark's own suite, on our manager. With the fallback off, no remote block can go around it. */
public class RdmaShuffleSuite extends ShuffleSuite {
  public RdmaShuffleSuite() {
    conf()
        .set("spark.shuffle.manager", "org.apache.spark.shuffle.rdma.RdmaShuffleManager")
        .set("spark.shuffle.rdma.transports", System.getProperty("transport"))
        .set("spark.shuffle.rdma.fallback.enabled", "false")
        .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }
}
