package io.rdmashuffle.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.transport.tcp.TcpProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class IovaTest {
  private static final int LARGEST_PAGE = 1 << 30;

  @Test
  void keepsTheOffsetInTheLargestPageAndIsNeverUsedAgain() throws IOException {
    ByteBuffer memory = ByteBuffer.allocateDirect(1 << 20);
    try (Endpoint endpoint = Endpoint.open(TransportOptions.defaults(), new TcpProvider())) {
      long end = 0;
      for (int start : new int[] {900_001, 0, 65_536, 65_536}) {
        try (Region region = endpoint.register(memory.position(start), Access.REMOTE_READ)) {
          long iova = region.remote().address();
          assertThat(iova % LARGEST_PAGE).isEqualTo(memory.alignmentOffset(start, LARGEST_PAGE));
          assertThat(iova).isGreaterThan(end);
          end = iova + region.length();
        }
      }
    }
  }
}
