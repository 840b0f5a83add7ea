package io.rdmashuffle.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.util.DirectBuffers;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a host of four nodes, of which node N has 16 GiB, and N + 1 GiB available. */
class HostMemoryTest {
  private static final long GIB = 1 << 30;

  private MadeHost host;

  @BeforeEach
  void createHost(@TempDir Path directory) throws IOException {
    host = new MadeHost(directory);
    host.setMemory(64 * GIB, 9 * GIB);
    for (int node = 0; node < 4; node++) {
      host.setNode(node, 16 * GIB, (node + 1) * GIB);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0-3   | default         | 64 | 9",
        "0-7   | interleave:0-1  | 64 | 9",
        "0-3   | prefer:1        | 64 | 9",
        "0-3   | bind:0-3        | 64 | 9",
        "0-3   | bind:1          | 16 | 2",
        "0-3   | bind=static:0,3 | 32 | 5",
        "2     | default         | 16 | 3",
        "1-2   | bind:2-3        | 16 | 3"
      })
  void aProcessHasTheNodesThatItIsBoundTo(String cpuset, String policy, int total, int available)
      throws IOException {
    HostMemory memory = host.ofProcess(cpuset, policy);

    assertThat(memory.pinnableBytes()).isEqualTo(total * GIB);
    assertThat(memory.availableBytes()).isEqualTo(available * GIB);
    assertThat(memory.isWholeHost()).isEqualTo(total == 64);
  }

  @Test
  void aKernelWithoutNodesGivesTheWholeHost() {
    assertThat(host.memory().boundPart().pinnableBytes()).isEqualTo(64 * GIB);
  }

  @Test
  void aMovableZoneIsNoRoomForPins() throws IOException {
    String zone =
        "Node %d, zone %8s\n  pages free     5\n        present  1\n        managed  %d\n";
    long pagesInGib = GIB / DirectBuffers.pageBytes();
    host.write(
        "proc/zoneinfo",
        zone.formatted(0, "Normal", 16 * pagesInGib)
            + zone.formatted(0, "Movable", 0)
            + zone.formatted(1, "Normal", 4 * pagesInGib)
            + zone.formatted(1, "Movable", 12 * pagesInGib));

    assertThat(host.memory().pinnableBytes()).isEqualTo(52 * GIB);
    assertThat(host.ofProcess("0", "default").pinnableBytes()).isEqualTo(16 * GIB);
    assertThat(host.ofProcess("1", "default").pinnableBytes()).isEqualTo(4 * GIB);
  }

  @Test
  void thisHostsFilesAreUnderstood() {
    HostMemory own = HostMemory.OF_THIS_PROCESS;

    assertThat(own.availableBytes()).isPositive().isLessThan(own.totalBytes());
    assertThat(own.pinnableBytes()).isPositive().isLessThanOrEqualTo(own.totalBytes());
  }
}
