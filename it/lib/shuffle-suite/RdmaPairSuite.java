import org.apache.spark.rdd.PairRDDFunctionsSuite;

/** Spark's own suite of the operators that combine by key. It runs in local mode. */
public class RdmaPairSuite extends PairRDDFunctionsSuite {
  public RdmaPairSuite() {
    RdmaShuffleSuite.addThePlugin(conf());
  }

  @Override
  public void afterAll() {
    String manager = sc().env().shuffleManager().getClass().getSimpleName();
    super.afterAll();
    if (System.getProperty("entry").equals("manager") != manager.equals("RdmaShuffleManager")) {
      throw new AssertionError("The suite ran on " + manager);
    }
  }
}
