package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.NoticeFormat;
import io.rdmashuffle.service.link.ServiceConnection.RefusedException;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.transport.Kind;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The host service's process on tcp: its socket, its guards, and what it keeps. */
@ExtendWith(NoBugs.class)
class DaemonTest {
  private static final Outputs OUTPUTS = new Outputs(1, 2, 2);

  @AutoClose private static Daemon daemon;
  @TempDir private Path directory;

  @BeforeAll
  static void start(@TempDir Path shared) throws IOException {
    daemon = new Daemon(shared, Kind.TCP, List.of());
  }

  /** Whatever a test did, the next client is served, and everything goes with its files. */
  @AfterEach
  void servesAndReleases() throws Exception {
    serveOneApplication("afterwards");
    shell("rm -rf " + directory + "/*");
    daemon.await("applications", 0);
    assertThat(daemon.filesHeld()).isEmpty();
  }

  @Test
  void aBadNoticeEndsItsOwnConnectionOnly() throws Exception {
    byte[] hello = NoticeFormat.encode(new Notice.Hello("app", List.of("/tmp"), 1, ""));
    byte[] otherVersion = hello.clone();
    otherVersion[4]++;
    byte[] output = NoticeFormat.encode(new Notice.Output(0, 0, Notice.Hold.NO_ROOM, false, false));
    try (Client bystander = new Client(daemon.socket, "bystander", directory)) {
      assertThat(refusalOf(ByteBuffer.allocate(4).putInt(Integer.MAX_VALUE).array()))
          .contains("a length of 2147483647");
      assertThat(refusalOf("GET / HTTP/1.1\r\n\r\n".getBytes(StandardCharsets.UTF_8)))
          .contains("malformed");
      assertThat(refusalOf(Arrays.copyOf(hello, hello.length - 1))).contains("malformed");
      assertThat(refusalOf(otherVersion)).contains("Use the same jar");
      assertThat(
              refusalOf(NoticeFormat.encode(new Notice.Hello("app", List.of("/no/such"), 1, ""))))
          .contains("cannot see /no/such");
      assertThat(refusalOf(output)).contains("out of its order");
      assertThat(refusalOf(ArrayUtils.addAll(hello, hello))).contains("out of its order");

      bystander.write(OUTPUTS).tell(OUTPUTS);
      bystander.connection.finish();
      read(bystander, OUTPUTS);
    }
    assertThat(daemon.metric("refusals_total")).isGreaterThanOrEqualTo(6);
    Files.writeString(Project.path("plugin/target/service-scrape.txt"), daemon.metrics());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ln -s ../secret",
        "ln -s /dev/zero",
        "mkfifo",
        "mkdir",
        "install -m 200 ../secret"
      })
  void onlyARegularFileThatItsUserMayReadIsTaken(String make) throws Exception {
    Files.write(directory.resolve("secret"), new byte[100]);
    for (String ending : List.of("data", "index")) {
      try (Client client = new Client(daemon.socket, "app", directory)) {
        client.write(OUTPUTS);
        shell("cd %s/00; rm %2$s; %3$s %2$s".formatted(directory, "shuffle_1_0_0." + ending, make));
        assertThatThrownBy(
                () -> {
                  client.tell(OUTPUTS);
                  client.connection.finish();
                })
            .isInstanceOf(RefusedException.class)
            .hasMessageContaining("is not a regular file that user");
        FileUtils.deleteDirectory(directory.resolve("00").toFile());
      }
    }
  }

  /** Each file is judged again whenever it is opened. */
  @ParameterizedTest
  @ValueSource(strings = {"mv $0 ../moved; ln -s ../moved $0", "rm $0; mkfifo $0"})
  void aNameThatIsPointedElsewhereLaterIsNotServed(String change) throws Exception {
    try (Client client = new Client(daemon.socket, "app", directory);
        Reducer reducer = Client.reducerOf(client.recordInHex())) {
      client.write(OUTPUTS).tell(OUTPUTS);
      client.connection.finish();
      daemon.await("regions", OUTPUTS.maps() + 1);
      Poll.until("its files are closed", () -> daemon.filesHeld().isEmpty());
      shell("cd %s/00; %s".formatted(directory, change.replace("$0", "shuffle_1_0_0.data")));

      assertThat(reducer.start(OUTPUTS, OUTPUTS.blocks().subList(0, 1)).finish())
          .singleElement()
          .satisfies(
              back ->
                  assertThat(back.why().fallbackCause()).isEqualTo(Counter.FALLBACKS_OWNER_ENDED));
      reducer.start(OUTPUTS, OUTPUTS.blocks().subList(2, 4)).finishWhole();
    }
  }

  @Test
  void anIndexTooLongForItsHeapIsNotRead() throws Exception {
    long refused = daemon.metric("outputs_refused_total");
    try (Client client = new Client(daemon.socket, "app", directory)) {
      client.write(OUTPUTS);
      shell("truncate -s 1G " + client.files.of(1, 0).index());
      client.tell(OUTPUTS);
      daemon.await("outputs_refused_total", refused + 1);
    }
  }

  @Test
  void afterTwoHundredApplicationsItHoldsWhatItDidAfterTheFirst() throws Exception {
    serveOneApplication("first");
    DaemonHoldings first = DaemonHoldings.of(daemon);
    for (int i = 0; i < 200; i++) {
      serveOneApplication("application " + i);
    }
    first.requireNoMoreIn(daemon);
  }

  @Test
  void itsSocketIsThereWhileItServes() throws Exception {
    try (Child second =
        Daemon.start(List.of(), "service.socket=" + daemon.socket, "transports=tcp")) {
      assertThat(second.awaitExit()).isOne();
      assertThat(second.output()).contains("Another service listens");
    }
    try (Daemon killed = new Daemon(directory, Kind.TCP, List.of())) {
      killed.process.signal("KILL");
      killed.process.awaitExit();
    }
    try (Daemon next = new Daemon(directory, Kind.TCP, List.of())) {
      assertThat(Files.getPosixFilePermissions(next.socket))
          .isEqualTo(PosixFilePermissions.fromString("rw-rw-rw-"));
      new Client(next.socket, "app", directory).close();
      next.process.signal("TERM");
      assertThat(next.process.awaitExit()).isEqualTo(143);
      assertThat(next.socket.getParent()).isEmptyDirectory();
    }
  }

  @Test
  void itSaysWhyItCannotStartAndOverwritesNothing() throws IOException {
    Path file = Files.writeString(directory.resolve("notes"), "mine");
    Map.of(
            file.toString(),
            "exists and is no socket",
            file + "/below",
            "Give this user its directory",
            "",
            "is empty",
            "relative.sock",
            "Use an absolute path")
        .forEach(
            (socket, reason) -> {
              try (Child child =
                  Daemon.start(List.of(), "service.socket=" + socket, "transports=tcp")) {
                assertThat(child.awaitExit()).isNotZero();
                assertThat(child.output()).contains(reason).doesNotContain("\tat ");
              }
            });
    assertThat(file).hasContent("mine");
  }

  private void serveOneApplication(String name) throws Exception {
    Path own = Files.createTempDirectory(directory, "app");
    try (Client client = new Client(daemon.socket, name, own)) {
      client.write(OUTPUTS).tell(OUTPUTS);
      client.connection.finish();
      read(client, OUTPUTS);
    }
    FileUtils.deleteDirectory(own.toFile());
  }

  private static void read(Client client, Outputs outputs) throws Exception {
    try (Reducer reducer = Client.reducerOf(client.recordInHex())) {
      reducer.start(outputs).finishWhole();
      assertThat(reducer.counter("bytes.service"))
          .isEqualTo(reducer.counter("bytes.direct"))
          .isEqualTo(outputs.bytes());
    }
  }

  private static String refusalOf(byte[] bytes) throws IOException {
    try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(daemon.socket))) {
      channel.write(ByteBuffer.wrap(bytes));
      channel.shutdownOutput();
      Notice answer;
      do {
        answer = NoticeFormat.read(Channels.newInputStream(channel));
      } while (answer instanceof Notice.Welcome);
      return ((Notice.Refusal) answer).reason();
    }
  }

  private static void shell(String script) {
    try (Child child = Child.start("sh", "-ec", script)) {
      child.awaitSuccess();
    }
  }
}
