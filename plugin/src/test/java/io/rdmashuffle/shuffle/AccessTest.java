package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Domain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What the test's own owner lets a client do, without its token and with it. */
@RequiresRdma
@ExtendWith(NoBugs.class)
class AccessTest {
  /** One output fits the budget, and the other is staged. */
  private static final Outputs OUTPUTS = new Outputs(1, 2, 8);

  private static final int BYTES = 8;

  private Owner owner;
  private Reducer client;

  @BeforeEach
  void open(@TempDir Path directory) throws IOException {
    Guest.here();
    owner = new Owner(directory, OUTPUTS.bytes() / 2, Owner.LONG_LEASE);
    owner.publish(OUTPUTS);
    client = new Reducer(owner.recordInHex(), Reducer.PATIENT);
  }

  @AfterEach
  void close() throws Exception {
    try (Owner first = owner;
        Reducer second = client) {
      if (client != null) {
        client.start(OUTPUTS).finishWhole();
      }
    }
  }

  @Test
  void aReducerWithAWrongTokenReadsNothing() throws Exception {
    EndpointRecord.Serving real = owner.record();
    byte[] token = real.token().toBytes();
    token[Token.BYTES - 1] ^= 1;
    EndpointRecord wrong =
        new EndpointRecord.Serving(
            real.executorId(),
            real.nonce(),
            Token.of(token),
            real.addresses(),
            real.queueDepth(),
            real.windowBytes(),
            real.pagedAlignment(),
            real.directory(),
            null);
    String record = HexFormat.of().formatHex(EndpointRecords.encode(wrong));
    try (Reducer stranger = new Reducer(record, Reducer.PATIENT)) {
      List<BlockResult.HandedBack> handedBack = stranger.start(OUTPUTS).finish();

      assertThat(handedBack).hasSize(1);
      assertThat(handedBack.get(0).blocks()).hasSameSizeAs(OUTPUTS.blocks());
      assertThat(handedBack.get(0).why()).hasMessageContaining("rejected the token");
      assertThat(owner.counter("connections.accepted")).isZero();
    }
  }

  @Test
  void aClientWithNoTokenIsRejected() {
    Address address = owner.record().addresses().get(0);
    String port = Integer.toString(address.port());
    try (Child ping = Child.start("rping", "-c", "-C", "1", "-a", address.host(), "-p", port)) {
      assertThat(ping.awaitExit()).isNotZero();
      // The reason 28 is the listening program's own refusal.
      assertThat(ping.output()).contains("RDMA_CM_EVENT_REJECTED, error 28");
    }
    assertThat(owner.counter("connections.accepted")).isZero();
  }

  @Test
  void noRegionOfTheOwnerTakesAWrite() throws Exception {
    client.start(OUTPUTS).finishWhole();
    List<Region> regions = regionsOf((Domain) FieldUtils.readField(owner.server, "domain", true));
    assertThat(regions)
        .as("the root, a tile, a file and a window")
        .hasSize(4)
        .extracting(Region::length)
        .contains(
            (int) owner.record().directory().length(),
            (int) OUTPUTS.bytes() / 2,
            Owner.WINDOW_BYTES);

    Region local = client.endpoint.allocate(BYTES, Access.LOCAL);
    for (Region region : regions) {
      Connection connection = connect(owner.record().addresses(), owner.record().token());
      connection.read(region.remote(), 0, local, 0, BYTES, Reducer.PATIENT).get();
      long content = local.buffer().getLong(0);
      local.buffer().putLong(0, ~content);

      assertRefused(connection.write(local, 0, region.remote(), 0, BYTES, Reducer.PATIENT));

      connect(owner.record().addresses(), owner.record().token())
          .read(region.remote(), 0, local, 0, BYTES, Reducer.PATIENT)
          .get();
      assertThat(local.buffer().getLong(0)).isEqualTo(content);
    }
  }

  /** In an executor, the pool shares its endpoint with a listener. */
  @Test
  void thePoolTakesNeitherAWriteNorARead() throws Exception {
    try (Reducer executor = new Reducer(owner.recordInHex(), Reducer.PATIENT)) {
      Region pool = regionsOf(executor.endpoint.domain()).get(0);
      assertThat(pool.length()).isEqualTo(BufferOptions.MIN_POOL_BYTES);
      Token token = Token.random();
      List<Address> addresses =
          executor.endpoint.listen(token, ConnectionHandler.IGNORE).addresses();
      Region local = client.endpoint.allocate(BYTES, Access.LOCAL);
      local.buffer().putLong(0, -1);

      // Shows that such a WRITE would arrive, and that on Soft-RoCE the lkey is the rkey.
      Region writable = executor.endpoint.allocate(BYTES, Access.REMOTE_READ_WRITE);
      connect(addresses, token)
          .write(local, 0, byLkey(writable, executor), 0, BYTES, Reducer.PATIENT)
          .get();
      assertThat(writable.buffer().getLong(0)).isEqualTo(-1);

      RemoteRegion remote = byLkey(pool, executor);
      assertRefused(connect(addresses, token).write(local, 0, remote, 0, BYTES, Reducer.PATIENT));
      assertRefused(connect(addresses, token).read(remote, 0, local, 0, BYTES, Reducer.PATIENT));
      assertThat(pool.buffer().getLong(0)).isZero();
    }
  }

  private static RemoteRegion byLkey(Region region, Reducer of) {
    return new RemoteRegion(region.iova(), region.length(), region.lkey(of.verbs.firstDevice()));
  }

  private Connection connect(List<Address> addresses, Token token) throws Exception {
    return client
        .endpoint
        .connect(addresses.get(0), token, ConnectionHandler.IGNORE, Reducer.PATIENT)
        .get();
  }

  private static void assertRefused(CompletableFuture<?> operation) {
    assertThatThrownBy(operation::get)
        .extracting(thrown -> TransportException.from(thrown).reason())
        .isEqualTo(Reason.REMOTE_ACCESS);
  }

  /** From the domain itself, so that a new kind of region cannot escape these tests. */
  private static List<Region> regionsOf(Domain domain) throws IllegalAccessException {
    Collection<?> regions = (Collection<?>) FieldUtils.readField(domain, "regions", true);
    return regions.stream().map(Region.class::cast).toList();
  }
}
