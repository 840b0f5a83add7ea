package io.rdmashuffle.protocol;

import io.rdmashuffle.protocol.DirectoryLayout.Column;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Valid values of everything that crosses the wire, drawn from a seed. */
public final class Samples {
  final Random random;
  final int keyCount;

  public Samples(long seed) {
    random = new Random(RecordChecks.mix(0, seed));
    keyCount = 1 + random.nextInt(RemoteRegion.MAX_KEYS);
  }

  byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  /** Of any magnitude up to 2 TiB. */
  long offset() {
    return random.nextLong() >>> (23 + random.nextInt(41));
  }

  RemoteRegion region(long length) {
    return new RemoteRegion(offset(), length, random.ints(keyCount).toArray());
  }

  Tile tile(int partitions) {
    int columns = 1 + random.nextInt(DirectoryLayout.MAX_COLUMNS);
    int parts = columns + random.nextInt(DirectoryLayout.MAX_PARTS_PER_OUTPUT + 1);
    long bytes = new DirectoryLayout(keyCount).tileBytes(partitions, columns, parts);
    return new Tile(region(bytes), columns, parts);
  }

  Part part(Tile tile) {
    Column column =
        new Column(
            random.nextLong(),
            random.nextInt(),
            random.nextInt(tile.columns()),
            random.nextBoolean());
    int length = 1 + random.nextInt(1 << 29);
    EndMark mark = new EndMark(random.nextInt(Math.min(length, 1 << 16)), (byte) random.nextInt());
    return switch (random.nextInt(3)) {
      case 0 -> Part.unregistered(column);
      case 1 -> new Part(column, offset(), region(length), null);
      default -> new Part(column, offset(), region(length), mark);
    };
  }

  EndpointRecord record() {
    if (random.nextInt(4) == 0) {
      return new EndpointRecord.Absent(text(), text());
    }
    return serving().naming(random.nextBoolean() ? serving() : null);
  }

  public EndpointRecord.Serving serving() {
    return new EndpointRecord.Serving(
        text(),
        random.nextLong(),
        Token.of(bytes(Token.BYTES)),
        list(16, this::address),
        1 + random.nextInt(16384),
        EndpointRecord.Serving.MIN_WINDOW_BYTES + random.nextInt(1 << 20),
        (1 << random.nextInt(18)) >> 1,
        region(new DirectoryLayout(keyCount).rootBytes()),
        null);
  }

  Notice notice() {
    return switch (random.nextInt(4)) {
      case 0 ->
          new Notice.Hello(
              "app-" + random.nextInt(),
              list(8, () -> "/disk" + random.nextInt() + "/blöcke"),
              1 + random.nextInt(64),
              random.nextBoolean() ? "" : "CRC32");
      case 1 -> new Notice.Welcome(serving());
      case 2 -> new Notice.Refusal(text());
      default ->
          new Notice.Output(
              random.nextInt(),
              random.nextLong(),
              Notice.Hold.values()[random.nextInt(3)],
              random.nextBoolean(),
              random.nextBoolean());
    };
  }

  Message message() {
    long id = random.nextLong();
    int most = Message.MAX_ITEMS;
    return switch (random.nextInt(8)) {
      case 0 -> new Message.Locate(id, random.nextInt(), list(most, this::name));
      case 1 -> new Message.Located(id, list(most, this::extent));
      case 2 -> new Message.Stage(id, random.nextInt(), list(most, this::range));
      case 3 -> new Message.Staged(id, random.nextLong(), openRequests(), region(1 + offset()));
      case 4 -> new Message.Release(id);
      case 5 -> new Message.Reading(id, random.nextInt());
      case 6 -> new Message.Ready(id);
      default -> new Message.Refused(id, random.nextBoolean());
    };
  }

  private int openRequests() {
    return random.nextInt(Message.MIN_OPEN_REQUESTS, Message.MAX_OPEN_REQUESTS + 1);
  }

  private Address address() {
    Kind kind = random.nextBoolean() ? Kind.VERBS : Kind.TCP;
    return new Address(kind, text(), 1 + random.nextInt(65535), text());
  }

  private Message.BlockName name() {
    return new Message.BlockName(
        random.nextLong(), random.nextInt(1 << 30), 1 + random.nextInt(1 << 20));
  }

  private Extent extent() {
    return new Extent(random.nextInt(), offset(), offset(), random.nextBoolean(), random.nextInt());
  }

  private Message.Range range() {
    int length = 1 + random.nextInt(1 << 20);
    return new Message.Range(random.nextLong(), random.nextInt(), offset(), length);
  }

  private String text() {
    return "é" + Long.toString(offset(), 36);
  }

  private <T> List<T> list(int most, Supplier<T> item) {
    return Stream.generate(item)
        .limit(random.nextInt(4) == 0 ? most : 1 + random.nextInt(3))
        .toList();
  }
}
