package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The host service on verbs, as an ordinary user, beside the clients of two others. */
@RequiresRdma
@ExtendWith(NoBugs.class)
class DaemonOnVerbsTest {
  private static final int SERVICE = 2000;
  private static final int ALICE = 2001;
  private static final int BOB = 2002;

  @AutoClose private static Daemon daemon;
  private static Path directory;

  @BeforeAll
  static void start(@TempDir Path shared) throws IOException {
    Guest.here();
    directory = shared;
    daemon = new Daemon(directory, Kind.VERBS, as(SERVICE));
  }

  @Test
  void usersAreKeptApartAndTheirDeletedFilesAreReleased() throws Exception {
    String alices = run(ALICE, "alice", 1, "taken");
    String bobs = run(BOB, "bob", 2, "taken");
    // Bob may read them, and still they are not his to offer.
    run(BOB, "alice", 1, "is not a regular file that user " + BOB + " owns");
    Files.createDirectories(directory.resolve("linked"));
    Files.createSymbolicLink(directory.resolve("linked/00"), directory.resolve("alice/00"));
    run(BOB, "linked", 1, "is not a regular file that user " + BOB + " owns");

    long packets = Guest.here().packetsReceived();
    try (Reducer alice = Client.reducerOf(alices);
        Reducer bob = Client.reducerOf(bobs)) {
      Reducer.Reading meanwhile = alice.midway(Outputs.of(1));
      bob.start(Outputs.of(2)).finishWhole();
      assertThat(bob.start(Outputs.of(1)).finish())
          .flatExtracting(BlockResult::blocks)
          .hasSameSizeAs(Outputs.of(1).blocks());
      assertNoKeyReaches(serviceIn(alices), serviceIn(bobs), bob.endpoint);
      meanwhile.finishWhole();

      assertThat(alice.counter("bytes.verbs"))
          .isEqualTo(alice.counter("bytes.service"))
          .isEqualTo(alice.counter("bytes.direct"))
          .isEqualTo(Outputs.of(1).bytes());
      assertThat(alice.counter("retries")).isZero();
      assertThat(Guest.here().packetsReceived() - packets)
          .isGreaterThan(2 * Outputs.of(1).bytes() / 4096);
    }
    assertThat(daemon.metric("pinned_bytes")).isEqualTo(2 * Outputs.of(1).bytes());
    assertThat(Guest.here().lockedBytes()).isEqualTo(daemon.metric("pinned_bytes"));
    assertThat(daemon.filesHeld()).hasSize(16);

    FileUtils.deleteDirectory(directory.resolve("alice").toFile());
    daemon.await("applications", 1);
    assertThat(daemon.filesHeld()).hasSize(8).allMatch(line -> line.contains("/bob/"));
    FileUtils.deleteDirectory(directory.resolve("bob").toFile());
    daemon.await("applications", 0);
    assertThat(Guest.here().lockedBytes()).isZero();
  }

  /**
   * With the intruder's token it tries the right address and key of the victim's directory, of a
   * tile and of a file, and keys near them.
   */
  private static void assertNoKeyReaches(Serving victim, Serving intruder, Endpoint endpoint)
      throws Exception {
    assertThat(intruder.addresses()).isEqualTo(victim.addresses());
    DirectoryLayout layout = new DirectoryLayout(1);
    Region target = endpoint.allocate(DirectoryLayout.MAX_READ_BYTES, Access.LOCAL);
    read(endpoint, victim, victim.directory(), layout.slotOffset(1), target, layout.slotBytes());
    DirectoryLayout.Slot slot = layout.slotFrom(target.buffer(), 1);
    read(
        endpoint,
        victim,
        slot.newest().region(),
        0,
        target,
        layout.headBytes(slot.newest().parts()));
    RemoteRegion file =
        layout
            .headFrom(target.buffer(), 1, slot.partitions(), slot.newest())
            .parts()
            .get(0)
            .region();
    read(endpoint, victim, file, 0, target, Long.BYTES);
    assertThat(target.buffer().getLong(0)).isEqualTo(1L << 48);

    for (RemoteRegion region : List.of(victim.directory(), slot.newest().region(), file)) {
      for (int key :
          new int[] {
            region.rkey(0), region.rkey(0) + 1, region.rkey(0) + 256, intruder.directory().rkey(0)
          }) {
        target.buffer().putLong(0, -1);
        assertThatThrownBy(
                () ->
                    read(
                        endpoint,
                        intruder,
                        new RemoteRegion(region.address(), region.length(), key),
                        0,
                        target,
                        Long.BYTES))
            .extracting(thrown -> TransportException.from(thrown).reason())
            .isEqualTo(Reason.REMOTE_ACCESS);
        assertThat(target.buffer().getLong(0)).isEqualTo(-1);
      }
    }
  }

  @Test
  @Tag(Tags.FULL)
  void afterTwoHundredApplicationsItHoldsWhatItDidAfterTheFirst() throws Exception {
    Outputs outputs = new Outputs(1, 2, 2);
    DaemonHoldings first = null;
    String objects = null;
    for (int i = 0; i <= 200; i++) {
      Path own = directory.resolve("app" + i);
      try (Client client = new Client(daemon.socket, "application " + i, own);
          Reducer reducer = Client.reducerOf(client.recordInHex())) {
        client.write(outputs).tell(outputs);
        client.connection.finish();
        reducer.start(outputs).finishWhole();
      }
      FileUtils.deleteDirectory(own.toFile());
      first = first == null ? DaemonHoldings.of(daemon) : first;
      objects = objects == null ? deviceObjects() : objects;
    }
    first.requireNoMoreIn(daemon);
    assertThat(deviceObjects()).isEqualTo(objects).contains(" pd ", " mr ");
  }

  /** How many protection domains, regions and queue pairs the kernel counts. */
  private static String deviceObjects() {
    return Guest.here().run("rdma", "resource", "show");
  }

  private static void read(
      Endpoint endpoint, Serving as, RemoteRegion source, long offset, Region target, int length)
      throws Exception {
    try (Connection connection =
        endpoint
            .connect(as.addresses().get(0), as.token(), ConnectionHandler.IGNORE, Reducer.PATIENT)
            .get()) {
      connection.read(source, offset, target, 0, length, Reducer.PATIENT).get();
    }
  }

  private static Serving serviceIn(String recordInHex) throws IOException {
    return ((Serving) EndpointRecords.decode(HexFormat.of().parseHex(recordInHex))).service();
  }

  /** Runs a {@link Client} as this user, and returns its record. */
  private static String run(int user, String name, int shuffleId, String answer) {
    List<String> command = new ArrayList<>(as(user));
    command.addAll(
        List.of(
            Child.javaCommand(
                List.of("-XX:-UsePerfData"),
                Client.class,
                daemon.socket.toString(),
                directory.resolve(name).toString(),
                Integer.toString(shuffleId))));
    try (Child client = Child.start(command.toArray(String[]::new))) {
      String record = client.awaitLine("record");
      assertThat(client.awaitLine("answer")).contains(answer);
      return record;
    }
  }

  private static List<String> as(int user) {
    return List.of("env", "RDMA_BED_USER=" + user, "as-user", "unlimited");
  }
}
