package io.rdmashuffle.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.verbs.VerbsProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * One of the two processes of suite {@code read}. The owner replies with an {@link Offer}. The
 * reader takes that, and then replies with a throughput for each source and READ size on its input.
 */
public final class ReadPeer {
  static final Duration RUN = Duration.ofSeconds(2);
  private static final int MAX_READ_BYTES = 1 << 20;
  private static final int DESCRIPTION_BYTES = 128;

  /** The same bytes in memory, and in a file that is registered in two ways. */
  enum Source {
    MEMORY,
    PINNED,
    PAGED
  }

  /**
   * How to reach the owner's regions. The token and the regions are in Base64.
   *
   * @param paging why there is a {@code PAGED} region, or none
   */
  record Offer(String host, int port, String token, Map<Source, String> regions, String paging) {}

  private ReadPeer() {}

  /** The arguments are {@code owner} or {@code reader}, and the depth. */
  public static void main(String[] args) throws IOException {
    int depth = Integer.parseInt(args[1]);
    try (Endpoint endpoint = Endpoint.open(TransportOptions.defaults(), new VerbsProvider())) {
      if (args[0].equals("owner")) {
        own(endpoint, depth);
      } else {
        read(endpoint, depth);
      }
    }
  }

  private static void own(Endpoint endpoint, int depth) throws IOException {
    Region region = endpoint.allocate((depth + 1) * MAX_READ_BYTES, Access.REMOTE_READ);
    region.buffer().put(ReadLoop.content(region.length()));
    Map<Source, String> regions = new EnumMap<>(Map.of(Source.MEMORY, describe(region)));
    // In a guest, this variable names a disk of its own.
    Path directory = Path.of(System.getenv().getOrDefault("TMPDIR", "/tmp"));
    Paging paging = endpoint.testPaging(directory);
    if (paging.mode() != Paging.Mode.NONE) {
      Path file = Files.createTempFile(directory, "read-bench", ".data");
      try {
        Files.write(file, ReadLoop.content(region.length()).array());
        regions.put(Source.PINNED, describe(endpoint.registerFile(file, 0, region.length())));
        regions.put(
            Source.PAGED,
            describe(endpoint.domain().registerPagedFile(file, 0, region.length(), null)));
      } finally {
        Files.delete(file);
      }
    }
    Token token = Token.random();
    Address address = endpoint.listen(token, ConnectionHandler.IGNORE).addresses().get(0);
    String secret = Base64.getEncoder().encodeToString(token.toBytes());
    Child.reply(
        Json.MAPPER.writeValueAsString(
            new Offer(address.host(), address.port(), secret, regions, paging.reason())));
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  private static String describe(Region region) {
    ByteBuffer description = region.remote().writeTo(ByteBuffer.allocate(DESCRIPTION_BYTES));
    return Base64.getEncoder().encodeToString(description.array());
  }

  private static void read(Endpoint endpoint, int depth) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Offer offer = Json.MAPPER.readValue(input.readLine(), Offer.class);
    Base64.Decoder base64 = Base64.getDecoder();
    Address owner = new Address(Kind.VERBS, offer.host(), offer.port());
    Token token = Token.of(base64.decode(offer.token()));
    Connection connection =
        endpoint.connect(owner, token, ConnectionHandler.IGNORE, Duration.ofMinutes(1)).join();
    Region target = endpoint.allocate(depth * MAX_READ_BYTES, Access.LOCAL);
    Map<String, ReadLoop> loops = new HashMap<>();
    for (Map.Entry<Source, String> each : offer.regions().entrySet()) {
      RemoteRegion source = RemoteRegion.readFrom(ByteBuffer.wrap(base64.decode(each.getValue())));
      loops.put(each.getKey().name(), new ReadLoop(connection, source, target, depth));
    }
    Child.reply("ready");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ", -1);
      ReadLoop loop = Objects.requireNonNull(loops.get(words[0]));
      Child.reply(Double.toString(loop.run(Integer.parseInt(words[1]), RUN)));
    }
  }
}
