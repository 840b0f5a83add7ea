package io.rdmashuffle.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputRegistryTest {
  @Test
  void anOutputWhoseShuffleIsRemovedAfterItWasOpenedIsNotListed(@TempDir Path directory)
      throws IOException {
    Path data = Files.write(directory.resolve("data"), new byte[10]);
    OutputFiles files = (shuffle, map) -> new OutputFiles.Paths(data, directory.resolve("i"), null);
    ServeOptions noPins =
        new ServeOptions(
            0,
            256,
            1 << 20,
            4096,
            1 << 20,
            1,
            32 << 10,
            Duration.ofMinutes(1),
            PagingChoice.NOT_ASKED_FOR,
            0,
            PinAllowance.UNLIMITED);
    Counters counters = new Counters();
    try (Endpoint endpoint = Endpoint.open(TransportOptions.defaults(), new TcpProvider());
        OutputCache cache =
            new OutputCache(new DescriptorCache(4, endpoint.scheduler()), 1 << 20, () -> 0);
        MapOutput output = cache.open(files, 1, 0, new OutputIndex(new long[] {10}, new long[0]))) {
      OutputRegistry registry =
          new OutputRegistry(
              new ServeHost(endpoint, Runnable::run, noPins),
              endpoint.domain(),
              files,
              cache,
              counters,
              ServerEvents.NONE);
      Files.delete(data);
      registry.remove(1);

      assertThatThrownBy(() -> registry.add(1, 0, output, 1))
          .isInstanceOf(NoSuchFileException.class);
      assertThat(counters.get(Counter.DIRECTORY_BYTES)).isZero();
      registry.close();
    }
  }
}
