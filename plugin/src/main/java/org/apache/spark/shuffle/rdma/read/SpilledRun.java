package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.util.Log;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Iterator;
import org.apache.spark.SparkEnv;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.TempShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Sorted records in a temporary file, compressed and encrypted as shuffle files are. They lie in
 * several streams, since a deserializer may keep every object that its stream has held.
 */
final class SpilledRun implements Iterator<Tuple2<?, ?>>, AutoCloseable {
  private static final Log LOG = Log.of(SpilledRun.class);
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  private record Segment(long offset, long length, long records) {}

  private final SparkEnv env;
  private final SerializerInstance serializer;
  private final TempShuffleBlockId name;
  private final File file;
  private final ArrayDeque<Segment> segments = new ArrayDeque<>();
  private long bytes;
  private @Nullable Closeable openFile;
  private @Nullable DeserializationStream stream;
  private long leftInStream;

  /** The caller closes it, also after a failure to {@link #write}. */
  SpilledRun(SparkEnv env, SerializerInstance serializer) {
    Tuple2<TempShuffleBlockId, File> temporary =
        env.blockManager().diskBlockManager().createTempShuffleBlock();
    this.env = env;
    this.serializer = serializer;
    this.name = temporary._1();
    this.file = temporary._2();
  }

  /** Returns the bytes on disk. */
  long write(Iterator<Tuple2<?, ?>> sorted) {
    SparkSettings spark = new SparkSettings(env.conf());
    long recordsPerStream = spark.spillBatchRecords();
    DiskBlockObjectWriter writer =
        env.blockManager()
            .getDiskWriter(
                name, file, serializer, spark.fileBufferBytes(), new ShuffleWriteMetrics());
    boolean written = false;
    try {
      while (sorted.hasNext()) {
        long records = 0;
        for (; records < recordsPerStream && sorted.hasNext(); records++) {
          Tuple2<?, ?> record = sorted.next();
          writer.write(record._1(), record._2());
        }
        long length = writer.commitAndGet().length();
        segments.add(new Segment(bytes, length, records));
        bytes += length;
      }
      writer.close();
      written = true;
    } finally {
      if (!written) {
        writer.closeAndDelete();
      }
    }
    return bytes;
  }

  @Override
  public boolean hasNext() {
    return leftInStream > 0 || !segments.isEmpty();
  }

  @Override
  public Tuple2<?, ?> next() {
    try {
      DeserializationStream in = stream != null ? stream : open(segments.remove());
      Tuple2<?, ?> record = new Tuple2<>(in.readKey(ANY), in.readValue(ANY));
      if (--leftInStream == 0) {
        closeStream();
      }
      return record;
    } catch (IOException e) {
      throw Rethrow.unchecked(e);
    }
  }

  private DeserializationStream open(Segment segment) throws IOException {
    FileInputStream in = new FileInputStream(file);
    openFile = in;
    in.skipNBytes(segment.offset);
    InputStream raw = new BufferedInputStream(new LimitedInputStream(in, segment.length));
    stream = serializer.deserializeStream(env.serializerManager().wrapStream(name, raw));
    leftInStream = segment.records;
    return stream;
  }

  private void closeStream() throws IOException {
    DeserializationStream open = stream;
    stream = null;
    try (Closeable in = openFile) {
      openFile = null;
      if (open != null) {
        open.close();
      }
    }
  }

  @Override
  public void close() {
    try {
      Files.deleteIfExists(file.toPath());
      closeStream();
    } catch (IOException e) {
      LOG.warn("delete", "Cannot delete a spill file: " + e);
    }
  }
}
