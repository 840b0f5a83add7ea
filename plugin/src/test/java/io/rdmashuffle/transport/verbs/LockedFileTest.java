package io.rdmashuffle.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.transport.Region;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@RequiresRdma
class LockedFileTest {
  private static final int BYTES = 16 << 20;

  /** XFS keeps a large write in large folios, which the kernel locks by other rules. */
  @ParameterizedTest
  @ValueSource(strings = {"ext4", "xfs"})
  void aPinnedFileIsLockedUntilItsRegionCloses(String fileSystem, @TempDir Path directory)
      throws Exception {
    Guest guest = Guest.here();
    guest.shell(
        ("modprobe -a loop %2$s; cd '%1$s'; mkdir disk; truncate -s 300M image; mkfs.%2$s -q image;"
                + " mount -o loop image disk; dd if=/dev/zero of=disk/output bs=1M count=%3$d")
            .formatted(directory, fileSystem, BYTES >> 20));
    try (Pair pair = new Pair()) {
      long before = guest.lockedBytes();
      try (Region region = pair.owner.registerFile(directory.resolve("disk/output"), 0, BYTES)) {
        assertThat(guest.lockedBytes() - before).isEqualTo(BYTES);
      }
      assertThat(guest.lockedBytes()).isEqualTo(before);
    } finally {
      guest.run("umount", directory.resolve("disk").toString());
    }
  }
}
