package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.Block;
import io.rdmashuffle.fetch.Cause;
import io.rdmashuffle.fetch.Delivery;
import io.rdmashuffle.fetch.FilePayload;
import io.rdmashuffle.fetch.Payload;
import io.rdmashuffle.fetch.PeerId;
import io.rdmashuffle.fetch.Result;
import io.rdmashuffle.fetch.Unavailable;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.serve.MapOutput;
import io.rdmashuffle.serve.OutputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;

/** Reads a task's blocks that lie on this host, many small ones into one buffer. For one thread. */
final class LocalBlocks {
  private final ExecutorShuffle shuffle;
  private final LocalOutputs outputs;
  private final int shuffleId;
  private final ArrayDeque<Map.Entry<PeerId, List<Block>>> owners;

  /** The first owner's first block that has not been in a result. */
  private int next;

  LocalBlocks(ExecutorShuffle shuffle, int shuffleId, Map<PeerId, List<Block>> blocks) {
    this.shuffle = shuffle;
    this.outputs = shuffle.outputs;
    this.shuffleId = shuffleId;
    this.owners = new ArrayDeque<>(blocks.entrySet());
  }

  boolean hasNext() {
    return !owners.isEmpty();
  }

  /** What cannot be read is handed back: Spark may have it elsewhere, or reports it its own way. */
  Result next() throws InterruptedException {
    PeerId peer = owners.element().getKey();
    List<Block> all = owners.element().getValue();
    List<Block> rest = all.subList(next, all.size());
    Result result;
    try {
      result = checked(read(peer, outputs.of(peer), rest));
    } catch (IOException e) {
      result = new Result.HandedBack(peer, rest, new Unavailable(Cause.MISSING, e.toString()));
    }
    next += result.blocks().size();
    if (next >= all.size()) {
      owners.remove();
      next = 0;
    }
    return result;
  }

  private Result checked(Delivery delivery) throws IOException {
    boolean sound = false;
    try {
      Block bad = delivery.accept(shuffle.format.verifier(), shuffle.stats);
      sound = bad == null;
      return bad == null ? delivery : Result.Damaged.of(delivery, bad, "on this host's disk");
    } finally {
      if (!sound) {
        delivery.close();
      }
    }
  }

  private Delivery read(PeerId peer, OutputFiles files, List<Block> blocks) throws IOException {
    ByteBuffer buffer = outputs.takeBuffer();
    Delivery delivery = null;
    try {
      int count = fill(buffer, files, blocks);
      delivery =
          count == 0
              ? new Delivery(peer, blocks.subList(0, 1), streamed(buffer, files, blocks.get(0)))
              : new Delivery(peer, blocks.subList(0, count), filled(buffer));
      return delivery;
    } finally {
      if (delivery == null) {
        outputs.giveBack(buffer);
      }
    }
  }

  /** Reads the first blocks, as many as fit whole, and returns how many. */
  private int fill(ByteBuffer buffer, OutputFiles files, List<Block> blocks) throws IOException {
    int count = 0;
    while (count < blocks.size()) {
      Block first = blocks.get(count);
      int end = count + 1;
      while (end < blocks.size() && blocks.get(end).mapId() == first.mapId()) {
        end++;
      }
      try (MapOutput output = open(files, first, blocks.get(end - 1))) {
        count += readAdjacent(output, blocks, count, end, buffer);
      }
      if (count < end) {
        break;
      }
    }
    return count;
  }

  /** The tracker leaves out only empty blocks, so those that it lists for a map are adjacent. */
  private static int readAdjacent(
      MapOutput output, List<Block> blocks, int from, int until, ByteBuffer buffer)
      throws IOException {
    long start = 0;
    long bytes = 0;
    int taken = from;
    for (; taken < until; taken++) {
      Extent extent = locate(output, blocks.get(taken));
      start = taken == from ? extent.offset() : start;
      if (extent.offset() != start + bytes
          || extent.length() > buffer.capacity() - buffer.position() - bytes) {
        break;
      }
      bytes += extent.length();
    }
    output.read(buffer.limit(buffer.position() + (int) bytes), start);
    return taken - from;
  }

  private static Extent locate(MapOutput output, Block block) throws IOException {
    Extent extent = output.extentOf(block.partition());
    if (extent.length() == 0) {
      throw new IOException("The index says that " + block + " is empty");
    }
    block.foundAt(extent);
    return extent;
  }

  private MapOutput open(OutputFiles files, Block first, Block last) throws IOException {
    return outputs
        .cache()
        .open(files, shuffleId, first.mapId(), first.partition(), last.partition() + 1);
  }

  private Payload filled(ByteBuffer buffer) {
    int length = buffer.position();
    return new Payload() {
      @Override
      public ByteBuffer from(long offset) {
        return buffer.limit(length).position((int) offset);
      }

      @Override
      public void release() {
        outputs.giveBack(buffer);
      }
    };
  }

  private Payload streamed(ByteBuffer buffer, OutputFiles files, Block block) throws IOException {
    MapOutput output = open(files, block, block);
    try {
      Extent extent = locate(output, block);
      return new FilePayload(
          (into, offset) -> output.read(into, extent.offset() + offset),
          extent.length(),
          buffer,
          () -> {
            output.close();
            outputs.giveBack(buffer);
          });
    } catch (IOException e) {
      output.close();
      throw e;
    }
  }
}
