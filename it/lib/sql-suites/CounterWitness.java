import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.shuffle.rdma.RdmaShuffleManager;

/** Saves the plugin's counters, since the suites would pass on Spark's own shuffle too. */
public final class CounterWitness extends SparkListener {
  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    if (SparkEnv.get().shuffleManager() instanceof RdmaShuffleManager manager) {
      try {
        Files.writeString(
            Path.of(System.getProperty("counters")), manager.counters() + "\n", CREATE, APPEND);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
