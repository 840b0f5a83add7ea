package io.rdmashuffle.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresPaging;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs {@code java -jar}, with nothing else on the class path. */
@Tag(Tags.CLUSTER)
class HostDoctorTest {
  @Test
  void printsHelp() {
    assertThat(doctor(0, List.of(), "--help")).startsWith("Usage: java -jar").contains("--json");
  }

  @Test
  void findsNoDevice() {
    assumeFalse(Files.exists(Path.of("/dev/infiniband")), "This host has a device");
    assertThat(doctor(1, List.of()))
        .containsPattern("OK +rdma-core")
        .containsPattern("FAIL +devices +This host has no RDMA device.*rdma link")
        .containsPattern("SKIP +connection")
        .contains("Verdict: not ready");
  }

  @Test
  @RequiresRdma
  void passesAHealthyHost() throws IOException {
    long packets = Guest.here().packetsReceived();
    Map<String, String> checks = checks(0, List.of());
    assertThat(checks.remove("service")).startsWith("skip no host service listens");
    assertThat(checks).hasSize(14).allSatisfy((name, line) -> assertThat(line).startsWith("ok "));
    assertThat(checks.get("gid")).contains("RoCE v2");
    assertThat(Guest.here().packetsReceived()).isGreaterThan(packets + 384);
    assertThat(checks.get("paged")).contains("not available", "rxe0");
    assertThat(checks.get("advice")).contains("onDemandPaging=false", "maxPinnedBytes");
  }

  @Test
  @RequiresPaging
  void timesEachPathAsAnOrdinaryUser() throws IOException {
    long packets = Guest.here().packetsReceived();
    Map<String, String> checks = checks(0, List.of("as-user", Integer.toString(12 << 20)));
    for (String path : List.of("pinned", "staged", "paged")) {
      assertThat(checks.get(path)).matches("ok [1-9]\\d* MB/s .*");
    }
    assertThat(checks.get("advice")).contains("spark.shuffle.rdma.onDemandPaging=");
    assertThat(Guest.here().packetsReceived()).isGreaterThan(packets + 3 * 512);
  }

  @Test
  @RequiresRdma
  void findsAMemlockLimitOf64KiB() throws IOException {
    Guest.here();
    Map<String, String> checks = checks(1, List.of("as-user", "65536"));
    assertThat(failed(checks)).containsExactly("memlock");
    assertThat(checks.get("memlock")).contains("64 KiB", "LimitMEMLOCK");
  }

  @Test
  @RequiresRdma
  void findsNoRdmaCore() throws IOException {
    Guest guest = Guest.here();
    String library = guest.shell("realpath /usr/lib/*/librdmacm.so.1");
    guest.run("mv", library, library + ".away");
    try {
      Map<String, String> checks = checks(1, List.of());
      assertThat(failed(checks)).containsExactly("rdma-core");
      assertThat(checks.get("rdma-core")).contains("No such file", "librdmacm1");
    } finally {
      guest.run("mv", library + ".away", library);
    }
  }

  @Test
  @RequiresRdma
  void findsADirectoryThatIsMissing() throws IOException {
    assertThat(failed(checks(1, List.of(), "--dir", "/nowhere"))).containsExactly("file");
  }

  private static List<String> failed(Map<String, String> checks) {
    return checks.keySet().stream().filter(name -> checks.get(name).startsWith("fail ")).toList();
  }

  private static Map<String, String> checks(int status, List<String> prefix, String... options)
      throws IOException {
    List<String> words = new ArrayList<>(List.of(options));
    words.add("--json");
    String output = doctor(status, prefix, words.toArray(String[]::new));
    Map<String, String> checks = new LinkedHashMap<>();
    for (JsonNode check : new ObjectMapper().readTree(output).get("checks")) {
      checks.put(
          check.get("check").asText(),
          check.get("status").asText() + " " + check.get("detail").asText());
    }
    return checks;
  }

  private static String doctor(int status, List<String> prefix, String... options) {
    List<String> command = new ArrayList<>(prefix);
    String java = System.getProperty("java.home") + "/bin/java";
    // The JVM would announce that variable among the JSON.
    command.addAll(List.of("env", "-u", "JAVA_TOOL_OPTIONS", java, "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of("-jar", PluginJar.path().toString(), "doctor"));
    command.addAll(List.of(options));
    try (Child child = Child.start(command.toArray(String[]::new))) {
      int exit = child.awaitExit();
      System.out.println(child.output());
      assertThat(exit).as(child.output()).isEqualTo(status);
      return child.output();
    }
  }
}
