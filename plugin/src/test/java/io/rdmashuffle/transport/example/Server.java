package io.rdmashuffle.transport.example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.verbs.VerbsProvider;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Lets one client write to 100 bytes of memory. Argument: a file to put the token in. */
public final class Server {
  public static void main(String[] args) throws Exception {
    Token token = Token.random();
    Files.write(Path.of(args[0]), token.toBytes());
    try (Endpoint endpoint = Endpoint.open(TransportOptions.defaults(), new VerbsProvider());
        Region board = endpoint.allocate(100, Access.REMOTE_READ_WRITE)) {
      CompletableFuture<Integer> written = new CompletableFuture<>();
      CompletableFuture<Void> left = new CompletableFuture<>();
      ConnectionHandler handler =
          new ConnectionHandler() {
            @Override
            public void onOpen(Connection client) {
              client.send(
                  board.remote().writeTo(ByteBuffer.allocate(64)).flip(), Duration.ofSeconds(30));
            }

            @Override
            public void onMessage(Connection client, ByteBuffer message) {
              written.complete(message.getInt());
            }

            @Override
            public void onClose(Connection client, TransportException cause) {
              left.complete(null);
            }
          };
      Address address = endpoint.listen(token, handler).addresses().get(0);
      System.out.println("listening on " + address.host() + " " + address.port());

      left.get(5, TimeUnit.MINUTES);
      System.out.println("found: " + UTF_8.decode(board.buffer().limit(written.getNow(0))));
    }
  }
}
