package org.apache.spark.shuffle.rdma.decode;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.BatchStream;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.Extent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jpountz.lz4.LZ4BlockInputStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.xxhash.XXHashFactory;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;

/** Holds our lz4 decoder to lz4-java's. Jazzer calls {@link #fuzzerTestOneInput}. */
public final class Lz4Comparison {
  private static final byte[] SAMPLE = compressed(sample(), 64);

  private Lz4Comparison() {}

  /** A fuzzer cannot guess a checksum, so each input is also tried as changes to a sound stream. */
  public static void fuzzerTestOneInput(byte[] input) {
    compare(input, 50);
    byte[] changed = SAMPLE.clone();
    for (int i = 0; i + 2 < input.length; i += 3) {
      changed[
              (Byte.toUnsignedInt(input[i]) << 8 | Byte.toUnsignedInt(input[i + 1]))
                  % changed.length] =
          input[i + 2];
    }
    compare(changed, 1 + input.length);
  }

  /** Returns what we decoded, or null if we refused it. We may refuse more only at a cut header. */
  static byte[] compare(byte[] stream, int pieceBytes) {
    byte[] theirs = decodedByLz4Java(stream);
    try {
      byte[] ours = new ChunkStream(framesOf(stream, pieceBytes)).readAllBytes();
      if (!Arrays.equals(ours, theirs)) {
        throw new AssertionError(
            theirs == null ? "We took what lz4-java refuses" : "We decoded other bytes");
      }
      return ours;
    } catch (IOException e) {
      if (theirs != null && !e.getMessage().endsWith("inside a header")) {
        throw new AssertionError("We refused what lz4-java takes", e);
      }
      return null;
    }
  }

  /** In direct buffers, as the pool gives them. */
  static Lz4Frames framesOf(byte[] stream, int pieceBytes) {
    BatchStream raw = batchOf(stream, pieceBytes);
    return new Lz4Frames().from(raw, raw);
  }

  static BatchStream batchOf(byte[] bytes, int pieceBytes) {
    ByteBuffer memory = ByteBuffer.allocateDirect(bytes.length).put(bytes);
    ByteBuffer[] pieces = new ByteBuffer[(bytes.length + pieceBytes - 1) / pieceBytes];
    Arrays.setAll(
        pieces,
        i -> memory.slice(i * pieceBytes, Math.min(pieceBytes, bytes.length - i * pieceBytes)));
    return new BlockBatch(
            new PeerId("1", "host", 1),
            List.of(new BlockRef(0, 0, 0, bytes.length)),
            List.of(new Extent(0, 0, bytes.length, false, 0)),
            BatchBytes.inPieces(pieces, pieceBytes, () -> {}),
            Arrival.by(BlockPath.DIRECT))
        .open(0, bytes.length);
  }

  static byte[] compressed(byte[] bytes, int frameBytes) {
    SparkConf conf =
        new SparkConf(false).set("spark.io.compression.lz4.blockSize", frameBytes + "b");
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    try (OutputStream out = new LZ4CompressionCodec(conf).compressedOutputStream(stream)) {
      out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return stream.toByteArray();
  }

  /** Some frames that shrink, and some that do not. */
  static byte[] sample() {
    byte[] bytes = new byte[300];
    new Random(1).nextBytes(bytes);
    Arrays.fill(bytes, 100, 250, (byte) 7);
    return bytes;
  }

  @SuppressWarnings("deprecation")
  private static byte[] decodedByLz4Java(byte[] stream) {
    if (claimsTooMuch(stream)) {
      return null;
    }
    // The native "fast" decompressor trusts its input, so the one in plain Java is the reference.
    try (InputStream in =
        new LZ4BlockInputStream(
            new ByteArrayInputStream(stream),
            LZ4Factory.safeInstance().fastDecompressor(),
            XXHashFactory.safeInstance().newStreamingHash32(0x9747b28c).asChecksum(),
            false)) {
      return in.readAllBytes();
    } catch (IOException | RuntimeException refused) {
      return null;
    }
  }

  /** lz4-java would allocate up to 2 GiB for such a frame before it refused it. */
  private static boolean claimsTooMuch(byte[] stream) {
    ByteBuffer in = ByteBuffer.wrap(stream).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; at + Lz4Format.HEADER_BYTES <= stream.length; ) {
      int storedLength = in.getInt(at + Lz4Format.STORED_LENGTH_AT);
      at += Lz4Format.HEADER_BYTES;
      if (storedLength < 0 || storedLength > stream.length - at) {
        return true;
      }
      at += storedLength;
    }
    return false;
  }
}
