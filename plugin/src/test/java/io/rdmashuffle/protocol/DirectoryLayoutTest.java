package io.rdmashuffle.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.protocol.DirectoryLayout.Column;
import io.rdmashuffle.protocol.DirectoryLayout.Head;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.DirectoryLayout.Slot;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A record reads back as it was written, and as a miss if it is torn, stale or another's. */
class DirectoryLayoutTest {
  private static final int SEEDS = 500;

  @Test
  void aTornSlotIsTheOldOneTheNewOneOrAMiss() {
    for (int seed = 0; seed < SEEDS; seed++) {
      Samples samples = new Samples(seed);
      DirectoryLayout layout = new DirectoryLayout(samples.keyCount);
      Slot old = new Slot(1, 7, samples.tile(7));
      Slot fresh = new Slot(2, 7, samples.tile(7));
      ByteBuffer bytes = ByteBuffer.allocate(layout.slotBytes());
      ByteBuffer next = ByteBuffer.allocate(layout.slotBytes());
      assertThat(layout.slotFrom(bytes, 0)).as("zeroes").isNull();
      layout.putSlot(bytes, 0, old);
      layout.putSlot(next, 0, fresh);
      assertThat(layout.slotFrom(bytes, 0)).as("seed " + seed).isEqualTo(old);
      assertThat(layout.slotFrom(bytes, DirectoryLayout.SLOTS)).as("seed " + seed).isNull();
      for (int at = 0; at < bytes.limit(); at++) {
        Slot torn = layout.slotFrom(bytes.put(at, next.get(at)), 0);
        assertThat(torn == null || torn.equals(old) || torn.equals(fresh))
            .as("seed " + seed)
            .isTrue();
      }
      assertThat(layout.slotFrom(bytes, 0)).as("seed " + seed).isEqualTo(fresh);
    }
  }

  @Test
  void aPartWithAWrongBitOrOfAnotherShuffleIsNotListed() {
    for (int seed = 0; seed < SEEDS; seed++) {
      Samples samples = new Samples(seed);
      DirectoryLayout layout = new DirectoryLayout(samples.keyCount);
      Tile tile = samples.tile(1);
      Part part = samples.part(tile);
      int index = samples.random.nextInt(tile.parts());
      ByteBuffer bytes = ByteBuffer.allocate(layout.headBytes(tile.parts()));
      layout.putPart(bytes, 5, index, part);
      assertThat(layout.headFrom(bytes, 5, 1, tile))
          .as("seed " + seed)
          .isEqualTo(new Head(null, List.of(part)));
      assertThat(layout.headFrom(bytes, 6, 1, tile).parts()).as("seed " + seed).isEmpty();
      flip(
          bytes,
          samples.random.nextInt(layout.headBytes(index), layout.headBytes(index + 1)),
          seed);
      assertThat(layout.headFrom(bytes, 5, 1, tile).parts()).as("seed " + seed).isEmpty();
    }
  }

  @Test
  void anEntryServesOnlyItsOwnShuffleMapGenerationAndPartition() {
    for (int seed = 0; seed < SEEDS; seed++) {
      Samples samples = new Samples(seed);
      DirectoryLayout layout = new DirectoryLayout(samples.keyCount);
      int partitions = 1 + samples.random.nextInt(60);
      int row = samples.random.nextInt(partitions);
      Tile tile = samples.tile(partitions);
      Column own = samples.part(tile).column();
      ByteBuffer bytes = ByteBuffer.allocate((int) tile.region().length());
      int height = 1 + samples.random.nextInt(20);
      int first = row - row % height;
      ByteBuffer band =
          bytes.slice((int) layout.bandOffset(tile, first), layout.bandBytes(tile, first, height));
      assertThat(DirectoryLayout.extentFrom(band, first, tile, 5, own, row)).as("zeroes").isNull();

      Extent extent =
          new Extent(
              own.generation(), samples.offset(), samples.offset(), own.hasChecksums(), seed);
      layout.putEntry(bytes, tile, 5, own, row, extent.offset(), seed);
      layout.putEntry(bytes, tile, 5, own, row + 1, extent.offset() + extent.length(), 0);
      assertThat(DirectoryLayout.extentFrom(band, first, tile, 5, own, row))
          .as("seed " + seed)
          .isEqualTo(extent);

      Column otherMap = new Column(own.mapId() + 1, own.generation(), own.index(), true);
      Column otherCommit = new Column(own.mapId(), own.generation() + 1, own.index(), true);
      assertThat(
              new Extent[] {
                DirectoryLayout.extentFrom(band, first, tile, 6, own, row),
                DirectoryLayout.extentFrom(band, first, tile, 5, otherMap, row),
                DirectoryLayout.extentFrom(band, first, tile, 5, otherCommit, row),
                DirectoryLayout.extentFrom(band, first + height, tile, 5, own, row + height)
              })
          .as("seed " + seed)
          .containsOnlyNulls();

      int entry = (row + samples.random.nextInt(2)) * tile.columns() + own.index();
      flip(bytes, layout.headBytes(tile.parts()) + 16 * entry + samples.random.nextInt(16), seed);
      assertThat(DirectoryLayout.extentFrom(band, first, tile, 5, own, row))
          .as("seed " + seed)
          .isNull();
    }
  }

  private static void flip(ByteBuffer bytes, int at, int seed) {
    bytes.put(at, (byte) (bytes.get(at) ^ (1 << (seed % 8))));
  }
}
