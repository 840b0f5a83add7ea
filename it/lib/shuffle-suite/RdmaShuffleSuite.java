import org.apache.spark.ShuffleSuite;
import org.apache.spark.SparkConf;

/** Spark's own suite, on either entry. With the fallback off, no remote block can go around it. */
public class RdmaShuffleSuite extends ShuffleSuite {
  public RdmaShuffleSuite() {
    addThePlugin(conf());
  }

  static void addThePlugin(SparkConf conf) {
    if (System.getProperty("entry").equals("plugin")) {
      conf.set("spark.plugins", "org.apache.spark.shuffle.rdma.RdmaShufflePlugin");
    } else {
      conf.set("spark.shuffle.manager", "org.apache.spark.shuffle.rdma.RdmaShuffleManager");
    }
    conf.set("spark.shuffle.rdma.transports", System.getProperty("transport"))
        .set("spark.shuffle.rdma.fallback.enabled", "false")
        .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }
}
