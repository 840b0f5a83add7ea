package io.rdmashuffle.transport.example;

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
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Writes a string to the server and reads it back. Arguments: token file, host, port, string. */
public final class Client {
  public static void main(String[] args) throws Exception {
    Token token = Token.of(Files.readAllBytes(Path.of(args[0])));
    Address server = new Address(Kind.VERBS, args[1], Integer.parseInt(args[2]));
    byte[] text = args[3].getBytes(UTF_8);
    Duration timeout = Duration.ofSeconds(30);
    try (Endpoint endpoint = Endpoint.open(TransportOptions.defaults(), new VerbsProvider());
        Region out = endpoint.allocate(text.length, Access.LOCAL);
        Region in = endpoint.allocate(text.length, Access.LOCAL)) {
      CompletableFuture<RemoteRegion> offer = new CompletableFuture<>();
      ConnectionHandler handler = (from, message) -> offer.complete(RemoteRegion.readFrom(message));
      Connection connection = endpoint.connect(server, token, handler, timeout).get();
      RemoteRegion board = offer.get(30, TimeUnit.SECONDS);

      out.buffer().put(text);
      connection.write(out, 0, board, 0, text.length, timeout).get();
      connection.read(board, 0, in, 0, text.length, timeout).get();
      System.out.println("read over " + connection.kind() + ": " + UTF_8.decode(in.buffer()));
      connection.send(ByteBuffer.allocate(4).putInt(0, text.length), timeout).get();
    }
  }
}
