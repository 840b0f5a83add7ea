package io.rdmashuffle.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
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
import java.time.Duration;
import java.util.Base64;

/**
 * One of the two processes of suite {@code read}. The owner replies with an {@link Offer}. The
 * reader takes that, and then replies with a throughput for each READ size on its input.
 */
public final class ReadPeer {
  static final Duration RUN = Duration.ofSeconds(2);
  private static final int MAX_READ_BYTES = 1 << 20;
  private static final int DESCRIPTION_BYTES = 128;

  /** How to reach the owner's region. The token and the region are in Base64. */
  record Offer(String host, int port, String token, String region) {}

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
    Token token = Token.random();
    Address address = endpoint.listen(token, ConnectionHandler.IGNORE).addresses().get(0);
    byte[] description = new byte[DESCRIPTION_BYTES];
    region.remote().writeTo(ByteBuffer.wrap(description));
    Base64.Encoder base64 = Base64.getEncoder();
    Child.reply(
        Json.MAPPER.writeValueAsString(
            new Offer(
                address.host(),
                address.port(),
                base64.encodeToString(token.toBytes()),
                base64.encodeToString(description))));
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  private static void read(Endpoint endpoint, int depth) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Offer offer = Json.MAPPER.readValue(input.readLine(), Offer.class);
    Base64.Decoder base64 = Base64.getDecoder();
    Address owner = new Address(Kind.VERBS, offer.host(), offer.port());
    Token token = Token.of(base64.decode(offer.token()));
    Connection connection =
        endpoint.connect(owner, token, ConnectionHandler.IGNORE, Duration.ofMinutes(1)).join();
    RemoteRegion source = RemoteRegion.readFrom(ByteBuffer.wrap(base64.decode(offer.region())));
    Region target = endpoint.allocate(depth * MAX_READ_BYTES, Access.LOCAL);
    ReadLoop loop = new ReadLoop(connection, source, target, depth);
    Child.reply("ready");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      Child.reply(Double.toString(loop.run(Integer.parseInt(line), RUN)));
    }
  }
}
