package io.rdmashuffle.doctor;

import java.io.PrintStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The command line of the doctor. */
public final class DoctorCommand {
  private static final String HELP =
      """
      Usage: java -jar rdma-shuffle-VERSION.jar doctor [OPTION...]
             spark-submit [SPARK OPTION...] rdma-shuffle-VERSION.jar doctor [OPTION...]

      With java, checks that this host can shuffle by RDMA, times pinned, staged and paged reads
      of a file, and prints the settings to use. Run it as the executors' user.
      With spark-submit, checks each executor's host, then READs and WRITEs between executors.

        --json             print one JSON object
        --devices LIST     RDMA devices, interfaces or subnets (default: automatic, or
                           spark.shuffle.rdma.devices under spark-submit)
        --dir LIST         shuffle directories (default: Spark's, or the temporary directory)
        --socket PATH      the host service's (default: the usual one, or
                           spark.shuffle.rdma.service.socket under spark-submit)
        --timeout SECONDS  for testing one connection (default: 15)
        --help             print this

      Only with spark-submit:
        --executors N      wait for so many (default: spark.executor.instances, or else
                           until no more have come for five seconds)
        --rounds N         the most peers that each executor tests (default: 16)

      Exit status: 0 if nothing failed, warnings or not; 1 if a check failed; 2 for wrong usage.
      """;

  private DoctorCommand() {}

  /** Takes the words after {@code doctor}, and returns the exit status. */
  public static int run(
      List<String> words, @Nullable String master, PrintStream out, PrintStream errors) {
    if (words.contains("--help") || words.contains("-h")) {
      out.print(HELP);
      return 0;
    }
    Arguments arguments;
    try {
      arguments = Arguments.parse(words, master);
    } catch (IllegalArgumentException e) {
      errors.println(e.getMessage() + " See --help.");
      return 2;
    }
    Diagnosis diagnosis =
        master == null
            ? new Diagnosis(HostDoctor.examineAndTime(arguments), List.of(), List.of())
            : ClusterJob.submit(arguments);
    out.println(arguments.json() ? JsonReport.of(diagnosis) : TextReport.of(diagnosis));
    return diagnosis.verdict() == Finding.Status.FAIL ? 1 : 0;
  }
}
