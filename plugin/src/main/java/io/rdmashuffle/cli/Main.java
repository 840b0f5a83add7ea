package io.rdmashuffle.cli;

import io.rdmashuffle.doctor.DoctorCommand;
import java.util.List;
import org.apache.spark.shuffle.rdma.advise.AdviseCommand;
import org.apache.spark.shuffle.rdma.runtime.ServeCommand;

/** Picks the command that the first word names. It must start without Spark. */
public final class Main {
  private static final String HELP =
      """
      Usage: java -jar rdma-shuffle-VERSION.jar doctor [OPTION...]
             spark-submit [SPARK OPTION...] rdma-shuffle-VERSION.jar doctor [OPTION...]
             spark-submit [SPARK OPTION...] rdma-shuffle-VERSION.jar advise [OPTION...] PATH...
             spark-submit [SPARK OPTION...] rdma-shuffle-VERSION.jar serve

        doctor   checks that a host, or a cluster, can shuffle by RDMA
        advise   reads event logs, and says which applications would gain and what to set
        serve    runs the host service, which keeps outputs on RDMA after their executors end

      The first two take --json. Each lists its options with --help.
      """;

  private Main() {}

  public static void main(String[] arguments) {
    List<String> words = List.of(arguments);
    String command = words.isEmpty() ? "" : words.get(0);
    List<String> rest = words.stream().skip(1).toList();
    if (command.equals("advise")) {
      System.exit(AdviseCommand.run(rest, System.out, System.err));
    } else if (command.equals("serve")) {
      System.exit(ServeCommand.run(rest, System.out, System.err));
    } else if (command.equals("doctor")) {
      runDoctor(rest);
    } else if (words.contains("--help") || words.contains("-h")) {
      System.out.print(HELP);
    } else {
      System.err.println(
          "The first argument must be the command: doctor, advise or serve. See --help.");
      System.exit(2);
    }
  }

  private static void runDoctor(List<String> words) {
    // spark-submit sets this in every deploy mode.
    String master = System.getProperty("spark.master");
    int status = DoctorCommand.run(words, master, System.out, System.err);
    // After a barrier job, Spark 3.5.0 leaves a thread that keeps the JVM alive. But YARN takes an
    // exit inside its application master for a failure, and ends that JVM itself.
    boolean inYarn =
        "yarn".equals(master) && "cluster".equals(System.getProperty("spark.submit.deployMode"));
    if (status != 0 || !inYarn) {
      System.exit(status);
    }
  }
}
