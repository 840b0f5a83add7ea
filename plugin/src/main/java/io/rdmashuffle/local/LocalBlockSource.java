package io.rdmashuffle.local;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.block.WindowedBytes;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.files.ChangedFileException;
import io.rdmashuffle.protocol.Extent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a task's blocks that lie on this host, many small ones into one buffer. */
final class LocalBlockSource implements BlockSource {
  private static final Arrival FROM_DISK = Arrival.by(BlockPath.LOCAL);

  private final LocalReader reader;
  private final int shuffleId;
  private final ArrayDeque<Map.Entry<PeerId, List<BlockRef>>> owners;

  /** The first owner's first block that has not been in a result. */
  private int next;

  LocalBlockSource(LocalReader reader, int shuffleId, Map<PeerId, List<BlockRef>> blocks) {
    this.reader = reader;
    this.shuffleId = shuffleId;
    this.owners = new ArrayDeque<>(blocks.entrySet());
  }

  @Override
  public boolean hasNext() {
    return !owners.isEmpty();
  }

  /** What cannot be read is handed back: Spark may have it elsewhere, or reports it its own way. */
  @Override
  public BlockResult take() throws InterruptedException {
    PeerId peer = owners.element().getKey();
    List<BlockRef> all = owners.element().getValue();
    List<BlockRef> rest = all.subList(next, all.size());
    BlockResult result;
    try {
      result = verified(readAfresh(peer, reader.owners().filesOf(peer), rest));
    } catch (IOException e) {
      result =
          new BlockResult.HandedBack(
              peer, rest, new UnavailableException(Counter.FALLBACKS_MISSING, e.toString()));
    }
    next += result.blocks().size();
    if (next >= all.size()) {
      owners.remove();
      next = 0;
    }
    return result;
  }

  /** It holds nothing between calls. */
  @Override
  public void close() {}

  private BlockResult verified(BlockBatch batch) throws IOException {
    BlockRef bad = reader.verifier().firstMismatchIn(batch);
    return bad == null
        ? batch
        : BlockResult.Damaged.byChecksum(batch.peer(), batch.blocks(), bad, "on this host's disk");
  }

  /** Each file that was touched since its index was cached fails once, and is then loaded anew. */
  private BlockBatch readAfresh(PeerId peer, OutputFiles files, List<BlockRef> blocks)
      throws IOException {
    for (int left = blocks.size() + OutputCache.RETRIES_OF_A_CHANGING_FILE; ; left--) {
      try {
        return read(peer, files, blocks);
      } catch (ChangedFileException e) {
        if (left == 0) {
          throw e;
        }
      }
    }
  }

  private BlockBatch read(PeerId peer, OutputFiles files, List<BlockRef> blocks)
      throws IOException {
    BlockBatch whole =
        blocks.get(0).estimatedBytes() > 2L * LocalBuffers.NATIVE_BYTES
            ? null
            : readWhole(peer, files, blocks);
    return whole != null ? whole : stream(peer, files, blocks.get(0));
  }

  /** The first blocks, as many as fit one buffer, or null if none does. */
  private @Nullable BlockBatch readWhole(PeerId peer, OutputFiles files, List<BlockRef> blocks)
      throws IOException {
    ByteBuffer buffer = reader.buffers().take(estimateOf(blocks));
    Runnable giveBack = reader.buffers().returnOf(buffer);
    BlockBatch batch = null;
    try {
      List<Extent> extents = fill(buffer, files, blocks);
      if (!extents.isEmpty()) {
        ByteBuffer[] piece = {buffer.flip()};
        BatchBytes bytes = BatchBytes.inPieces(piece, buffer.capacity(), giveBack);
        batch = new BlockBatch(peer, blocks.subList(0, extents.size()), extents, bytes, FROM_DISK);
      }
      return batch;
    } finally {
      if (batch == null) {
        giveBack.run();
      }
    }
  }

  /** Beyond 2,000 partitions Spark gives a map's average, so this leaves room for larger blocks. */
  private static long estimateOf(List<BlockRef> blocks) {
    long bytes = 0;
    for (int i = 0; i < blocks.size() && bytes < LocalBuffers.NATIVE_BYTES; i++) {
      bytes += 2 * blocks.get(i).estimatedBytes();
    }
    return Math.max(1, bytes);
  }

  private List<Extent> fill(ByteBuffer buffer, OutputFiles files, List<BlockRef> blocks)
      throws IOException {
    List<Extent> extents = new ArrayList<>(0);
    for (int end = 0; extents.size() == end && end < blocks.size(); ) {
      int start = end;
      while (end < blocks.size() && blocks.get(end).mapId() == blocks.get(start).mapId()) {
        end++;
      }
      try (MapOutput output = open(files, blocks.get(start), blocks.get(end - 1))) {
        readAdjacent(output, blocks.subList(start, end), buffer, extents);
      }
    }
    return extents;
  }

  /** The tracker leaves out only empty blocks, so those that it lists for a map are adjacent. */
  private static void readAdjacent(
      MapOutput output, List<BlockRef> blocks, ByteBuffer buffer, List<Extent> extents)
      throws IOException {
    long start = 0;
    long bytes = 0;
    for (BlockRef block : blocks) {
      Extent extent = locate(output, block);
      start = bytes == 0 ? extent.offset() : start;
      if (extent.offset() != start + bytes
          || extent.length() > buffer.capacity() - buffer.position() - bytes) {
        break;
      }
      bytes += extent.length();
      extents.add(extent);
    }
    output.read(buffer.limit(buffer.position() + (int) bytes), start);
  }

  private BlockBatch stream(PeerId peer, OutputFiles files, BlockRef block) throws IOException {
    MapOutput output = open(files, block, block);
    try {
      Extent extent = locate(output, block);
      Runnable letGo = output.keepOpen();
      ByteBuffer window = reader.buffers().take(extent.length());
      Runnable giveBack = reader.buffers().returnOf(window);
      BatchBytes bytes =
          new WindowedBytes(
              (into, offset) -> output.read(into, extent.offset() + offset),
              extent.length(),
              window,
              () -> {
                letGo.run();
                output.close();
                giveBack.run();
              });
      return new BlockBatch(peer, List.of(block), List.of(extent), bytes, FROM_DISK);
    } catch (IOException e) {
      output.close();
      throw e;
    }
  }

  private static Extent locate(MapOutput output, BlockRef block) throws IOException {
    Extent extent = output.extentOf(block.partition());
    if (extent.length() == 0) {
      throw new IOException("The index says that " + block + " is empty");
    }
    return extent;
  }

  private MapOutput open(OutputFiles files, BlockRef first, BlockRef last) throws IOException {
    return reader
        .cache()
        .open(files, shuffleId, first.mapId(), first.partition(), last.partition() + 1);
  }
}
