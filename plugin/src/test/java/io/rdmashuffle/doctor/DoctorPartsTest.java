package io.rdmashuffle.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.doctor.Diagnosis.Member;
import io.rdmashuffle.doctor.Diagnosis.Pair;
import io.rdmashuffle.doctor.Finding.Status;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.tcp.TcpProvider;
import io.rdmashuffle.transport.verbs.DeviceInventory;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorPartsTest {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --fast          |          | Unknown argument --fast
          --dir           |          | --dir needs a value
          --dir --json    |          | --dir needs a value
          --timeout=soon  |          | not 'soon'
          --rounds 3      |          | --rounds needs spark-submit
          --rounds 0      | yarn     | from 1 to 99999
          --json          | local[*] | has no executors
          """)
  void explainsWrongUsage(String words, String master, String message) {
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    assertThat(
            DoctorCommand.run(
                List.of(words.split(" ")), master, System.out, new PrintStream(errors)))
        .isEqualTo(2);
    assertThat(errors.toString()).contains(message).hasLineCount(1);
  }

  @Test
  void roundsCoverEveryPairOrAreBounded() {
    assertThat(BarrierRank.distances(1, 16)).isEmpty();
    assertThat(BarrierRank.distances(5, 16)).containsExactly(1, 2, 3, 4);
    assertThat(BarrierRank.distances(1001, 4)).containsExactly(1, 251, 501, 751);
  }

  @Test
  void marksSlowAndFailedPairs() throws IOException {
    List<Pair> pairs =
        List.of(
            new Pair("0", "1", Status.OK, 1000, 10, ""),
            new Pair("1", "0", Status.OK, 1100, 12, ""),
            new Pair("0", "2", Status.OK, 900, 11, ""),
            new Pair("2", "0", Status.OK, 100, 11, ""),
            new Pair("1", "2", Status.OK, 1000, 90, ""),
            Pair.failed("2", "1", "a \"quoted\"\\\n\u00e9"));
    List<Member> members =
        List.of("0", "1", "2").stream()
            .map(
                id ->
                    new Member(
                        id,
                        "h",
                        List.of(),
                        pairs.stream().filter(p -> p.from().equals(id)).toList()))
            .toList();
    Diagnosis diagnosis = Diagnosis.ofCluster(List.of(), members);
    assertThat(TextReport.of(diagnosis).replaceAll(" +", " "))
        .contains(" 0 - 1000 / 10 900 / 11", " 1 1100 / 12 - !1000 / 90", " 2 !100 / 11 FAIL -");
    JsonNode json = new ObjectMapper().readTree(JsonReport.of(diagnosis));
    assertThat(json.at("/verdict").asText()).isEqualTo("fail");
    assertThat(json.at("/pairs/5/detail").asText()).isEqualTo(pairs.get(5).problem());
  }

  @Test
  void aProbeNoticesWrongBytesAndADeadRail() throws IOException {
    TransportOptions options = TransportOptions.defaults().withTcpBindHost("127.0.0.1");
    try (Probe probe = Probe.open(options, new TcpProvider(), Duration.ofSeconds(30))) {
      Probe.Card card = ProbeCards.read(ProbeCards.write(probe.card));
      Probe.Card otherBytes =
          new Probe.Card(
              card.addresses(), card.token(), card.seed() + 1, card.source(), card.scratch());
      assertThat(BarrierRank.test("0", probe, "1", otherBytes).problem())
          .contains("READ gave a wrong byte");

      Address gone;
      try (Probe closed = Probe.open(options, new TcpProvider(), Duration.ofSeconds(30))) {
        gone = closed.card.addresses().get(0);
      }
      List<Address> rails = List.of(gone, card.addresses().get(0));
      Pair pair =
          BarrierRank.test(
              "0",
              probe,
              "1",
              new Probe.Card(rails, card.token(), card.seed(), card.source(), card.scratch()));
      assertThat(pair.status()).isEqualTo(Status.WARN);
      assertThat(pair.problem()).startsWith(gone.toString());
      assertThat(pair.megabytesPerSecond()).isPositive();
    }
  }

  @Test
  void warnsOfRoceV1ASmallMtuAndASparePortThatIsDown(@TempDir Path sysfs) throws IOException {
    Link link = new Link(InetAddress.getByName("192.0.2.1"), 24, "mlx");
    List<DeviceInventory.Port> ports =
        List.of(
            new DeviceInventory.Port(
                1, true, 1024, true, 1, 0, List.of(new DeviceInventory.PortAddress("eth0", link))),
            new DeviceInventory.Port(2, false, 1024, true, 1, 0, List.of()));
    DeviceInventory inventory =
        new DeviceInventory(
            List.of(new DeviceInventory.Device("mlx", "", true, 1, 1, 1, 1, 1, ports)));
    Path gids = Files.createDirectories(sysfs.resolve("mlx/ports/1/gids"));
    Path types = Files.createDirectories(sysfs.resolve("mlx/ports/1/gid_attrs/types"));
    Files.writeString(gids.resolve("2"), "0000:0000:0000:0000:0000:ffff:c000:0201\n");
    Files.writeString(types.resolve("2"), "IB/RoCE v1\n");

    PortChecks checks = new PortChecks(inventory, sysfs);
    assertThat(checks.states()).map(Finding::status).containsExactly(Status.OK, Status.WARN);
    List<Finding> findings = checks.of(List.of(link));
    assertThat(findings).map(Finding::status).containsExactly(Status.WARN, Status.WARN);
    assertThat(findings.toString()).contains("only RoCE v1", "1024 bytes on eth0");
  }

  @ParameterizedTest
  @CsvSource({"900, Paging=true", "100, slower than staging", "0, not available"})
  void advisesPagingOnlyWhereItBeatsStaging(double paged, String advice) {
    assertThat(PathChecks.advice(paged, 500).detail()).contains(advice);
  }

  @ParameterizedTest
  @CsvSource({
    "xfs, false, OK, registered",
    "zfs, false, WARN, second copy",
    "ext4, true, WARN, 6.2"
  })
  void saysWherePinningIsDear(String fileSystem, boolean onlyWritable, Status status, String text) {
    Finding finding = HostDoctor.registered(Path.of("/data"), fileSystem, onlyWritable);

    assertThat(finding.status()).isEqualTo(status);
    assertThat(finding.detail()).contains(text);
  }

  @ParameterizedTest
  @CsvSource({"8, 1, FAIL", "16, 1, WARN", "16, 2, FAIL"})
  void judgesTheMemlockLimitAsAnExecutorWould(long mebibytes, int devices, Status status) {
    assertThat(HostDoctor.memlock(mebibytes << 20, devices).status()).isEqualTo(status);
  }
}
