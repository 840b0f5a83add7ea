package org.apache.spark.shuffle.rdma.compat;

import io.rdmashuffle.util.Log;
import java.util.Locale;
import org.apache.spark.SparkConf;
import org.apache.spark.package$;
import org.apache.spark.util.MutableURLClassLoader;

/**
 * Spark 3 creates an executor's shuffle manager before it has fetched the application's jars. With
 * the plugin only among those, every executor dies as it starts, and is replaced without end.
 */
public final class ExecutorClassPath {
  private static final Log LOG = Log.of(ExecutorClassPath.class);
  private static final String KEY = "spark.executor.extraClassPath";
  private static final String CAUSE =
      "On Spark 3.5, executors cannot load RDMA Shuffle from --jars or from the application's jar."
          + " Copy its jar to $SPARK_HOME/jars on every host, or name it in both"
          + " spark.driver.extraClassPath and "
          + KEY
          + ".";

  private ExecutorClassPath() {}

  /**
   * Call on the driver, with the settings that executors will get. Where they evidently lack the
   * plugin, it gives them stock shuffle.
   *
   * @return false if the plugin must stand aside
   * @throws IllegalArgumentException instead, if nothing may take the plugin's place
   */
  public static boolean reachesExecutors(SparkConf conf, boolean mayStandAside) {
    boolean cameWithTheJob =
        ExecutorClassPath.class.getClassLoader() instanceof MutableURLClassLoader;
    boolean hasExecutors = !conf.get("spark.master", "local").matches("local(\\[.*)?");
    if (!cameWithTheJob || !hasExecutors || !package$.MODULE$.SPARK_VERSION().startsWith("3.")) {
      return true;
    }
    String classPath = conf.get(KEY, "");
    // The driver cannot see the executors' files, so it goes by their names.
    if (classPath.toLowerCase(Locale.ROOT).contains("rdma")) {
      return true;
    }
    if (classPath.contains("*")) {
      LOG.warn("classPath", CAUSE + " If executors die as they start, that is why.");
      return true;
    }
    if (!mayStandAside) {
      throw new IllegalArgumentException(CAUSE);
    }
    LOG.warn("classPath", CAUSE + " Until then, stock shuffle runs.");
    conf.set("spark.shuffle.manager", "sort");
    return false;
  }
}
