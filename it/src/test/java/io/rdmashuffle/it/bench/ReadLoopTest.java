package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the benchmark's own checks, for which any transport will do. */
class ReadLoopTest {
  private static final int DEPTH = 4;
  private static final int BYTES = 1024;

  @ParameterizedTest
  @ValueSource(ints = {0, BYTES / 2, BYTES - 1})
  void givesARateOnlyForTheRightBytes(int damagedOffset) throws IOException {
    TransportOptions options = TransportOptions.defaults().withTcpBindHost("127.0.0.1");
    try (Endpoint endpoint = Endpoint.open(options, new TcpProvider())) {
      Region source = endpoint.allocate((DEPTH + 1) * BYTES, Access.REMOTE_READ);
      ByteBuffer content = source.buffer().put(ReadLoop.content(source.length()));
      Token token = Token.random();
      Address address = endpoint.listen(token, ConnectionHandler.IGNORE).addresses().get(0);
      Connection connection =
          endpoint.connect(address, token, ConnectionHandler.IGNORE, Duration.ofMinutes(1)).join();
      Region target = endpoint.allocate(DEPTH * BYTES, Access.LOCAL);
      ReadLoop loop = new ReadLoop(connection, source.remote(), target, DEPTH);

      assertThat(loop.run(BYTES, Duration.ofMillis(50))).isPositive();

      for (int at = damagedOffset; at < source.length(); at += BYTES) {
        content.put(at, (byte) ~content.get(at));
      }
      assertThatException()
          .isThrownBy(() -> loop.run(BYTES, Duration.ofMillis(50)))
          .withMessageContaining("wrong ones");
    }
  }
}
