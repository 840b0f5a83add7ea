package org.apache.spark.shuffle.rdma.decode;

import io.rdmashuffle.block.BatchStream;
import io.rdmashuffle.block.BlockBatch;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.rdma.cipher.BlockDecryptor;
import org.apache.spark.shuffle.rdma.cipher.IoEncryption;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.storage.BlockId;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** Turns one reader's raw blocks into records. One thread reads, and any thread may close it. */
public final class BlockDecoder implements AutoCloseable {
  private static final int MARK_BUFFER_BYTES = 8 << 10;

  private final SerializerManager codecs;
  private final ShuffleFormat format;
  private final boolean concatenates;
  private final boolean reusesRecords;
  private final SerializerInstance serializer;
  private final @Nullable SqlRowFormat sqlRows;
  private final @Nullable Lz4Frames lz4;
  private final @Nullable BlockDecryptor decryptor;
  private final StreamChunks streamChunks = new StreamChunks();
  private volatile @Nullable DecodedStream current;

  /**
   * @param encryption null if there is none, or if only Spark's streams know it
   * @param ownDecoding without it, Spark's streams and Spark's deserializer do all the work
   */
  public BlockDecoder(
      SerializerManager codecs,
      ShuffleFormat format,
      @Nullable IoEncryption encryption,
      Serializer serializer,
      boolean ownDecoding) {
    this.codecs = codecs;
    this.format = format;
    this.concatenates = KnownSerializers.concatenates(serializer);
    this.reusesRecords = KnownSerializers.isSqlRows(serializer);
    this.serializer = serializer.newInstance();
    this.sqlRows = ownDecoding ? SqlRowFormat.of(serializer) : null;
    this.decryptor = ownDecoding && encryption != null ? new BlockDecryptor(encryption) : null;
    this.lz4 =
        ownDecoding
                && format.codec.equals(ShuffleFormat.LZ4)
                && (decryptor != null || !codecs.encryptionEnabled())
            ? new Lz4Frames()
            : null;
  }

  /**
   * Whether all of a batch may be decoded as one stream. Where damage shows as a block is opened,
   * each unchecked block is opened by itself, so that it can still be fetched again. SQL's rows are
   * never joined, since each block's last row must stay as it is.
   */
  public boolean mayJoin(BlockBatch batch) {
    return concatenates
        && !reusesRecords
        && format.isJoinable()
        && (!format.findsDamageOnOpening() || batch.isChecked());
  }

  /**
   * The records in a range of a batch. Those of the range before are no longer read.
   *
   * @param onError makes what is thrown in place of an error in reading or decoding
   */
  public Iterator<?> records(
      BlockId name, BlockBatch batch, BatchStream raw, Function<IOException, Exception> onError)
      throws IOException {
    endRange();
    boolean ahead = format.decodeAheadBytes > 0 && !batch.isChecked() && !format.isRaw();
    if (sqlRows != null && lz4 != null && !ahead) {
      try {
        return new SqlRows(sqlRows, lz4.from(raw, decrypted(raw)), onError);
      } catch (IOException e) {
        throw Rethrow.unchecked(onError.apply(e));
      }
    }
    // SQL's rows have all their errors translated in one place, their own among them.
    DecodedStream stream =
        new DecodedStream(() -> open(name, raw, ahead), onError, sqlRows == null);
    current = stream;
    return sqlRows != null
        ? new SqlRows(sqlRows, streamChunks.from(stream), onError)
        : serializer.deserializeStream(stream).asKeyValueIterator();
  }

  private InputStream decrypted(BatchStream raw) throws IOException {
    return decryptor != null ? decryptor.open(raw) : codecs.wrapForEncryption(raw);
  }

  private InputStream open(BlockId name, BatchStream raw, boolean ahead) throws IOException {
    InputStream plain = decrypted(raw);
    InputStream decoded =
        lz4 != null
            ? new ChunkStream(lz4.from(raw, plain))
            : codecs.wrapForCompression(name, plain);
    if (decoded.equals(plain) && !concatenates) {
      // Spark's raw streams support mark and reset, and an unknown serializer may rely on that.
      decoded =
          new BufferedInputStream(plain, Math.max(1, Math.min(raw.available(), MARK_BUFFER_BYTES)));
    }
    return ahead ? Utils.copyStreamUpTo(decoded, format.decodeAheadBytes) : decoded;
  }

  /** Frees the codec's memory for the range that is being read. */
  public void endRange() {
    DecodedStream stream = current;
    if (stream != null) {
      stream.close();
    }
  }

  @Override
  public void close() {
    endRange();
    if (decryptor != null) {
      decryptor.free();
    }
  }
}
