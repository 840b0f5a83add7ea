package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.RdmaPorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Where the figures come from. */
final class Machine {
  private Machine() {}

  static boolean hasRdma() {
    return !RdmaPorts.active().isEmpty();
  }

  static String describe() throws IOException {
    String processor =
        Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
            .filter(line -> line.startsWith("model name"))
            .map(line -> line.substring(line.indexOf(':') + 1).strip())
            .findFirst()
            .orElse(System.getProperty("os.arch"));
    String accelerator = System.getenv("RDMA_BED_ACCELERATOR");
    List<String> devices = RdmaPorts.active().stream().map(RdmaPorts::deviceOf).distinct().toList();
    return "%s, %d x %s, Linux %s, Java %s, %s"
        .formatted(
            accelerator == null ? "host" : "Soft-RoCE guest on " + accelerator,
            Runtime.getRuntime().availableProcessors(),
            processor,
            System.getProperty("os.version"),
            System.getProperty("java.version"),
            devices.isEmpty() ? "no RDMA device" : String.join(" ", devices));
  }
}
