import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.DataFrameAggregateSuite;
import org.apache.spark.sql.JoinSuite;
import org.apache.spark.sql.execution.adaptive.AdaptiveQueryExecSuite;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Spark's suites less the listed tests, since ScalaTest's runner cannot exclude by name. */
public final class Suites {
  private Suites() {}

  public static class RdmaAdaptiveQueryExecSuite extends AdaptiveQueryExecSuite {
    @Override
    public Seq<String> excluded() {
      return listed();
    }
  }

  public static class RdmaJoinSuite extends JoinSuite {
    @Override
    public Seq<String> excluded() {
      return listed();
    }
  }

  public static class RdmaDataFrameAggregateSuite extends DataFrameAggregateSuite {
    @Override
    public Seq<String> excluded() {
      return listed();
    }
  }

  private static Seq<String> listed() {
    try {
      List<String> lines = Files.readAllLines(Path.of(System.getProperty("exclusions")));
      return CollectionConverters.asScala(lines).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
