package org.apache.spark.shuffle.rdma.sort;

import io.rdmashuffle.util.Log;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.FileSegment;
import org.apache.spark.storage.TempShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * One sort's runs, compressed and encrypted as shuffle files are. All lie in one temporary file, so
 * a merge of any number of them needs one descriptor. One thread at a time writes, and one reads.
 */
final class SpilledRuns implements AutoCloseable {
  private static final Log LOG = Log.of(SpilledRuns.class);
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  /** A run has several streams, since a deserializer may keep every object that it has read. */
  private record Segment(long offset, long length, long records) {}

  private final SparkEnv env;
  private final TempShuffleBlockId name;
  private final File file;
  private final List<Run> runs = new ArrayList<>();
  private @Nullable RandomAccessFile reading;

  SpilledRuns(SparkEnv env) {
    Tuple2<TempShuffleBlockId, File> temporary =
        env.blockManager().diskBlockManager().createTempShuffleBlock();
    this.env = env;
    this.name = temporary._1();
    this.file = temporary._2();
  }

  Run add(Iterator<Tuple2<?, ?>> sorted, SerializerInstance serializer) {
    SparkSettings spark = new SparkSettings(env.conf());
    long recordsPerStream = spark.spillBatchRecords();
    Run run = new Run(serializer);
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
        FileSegment place = writer.commitAndGet();
        run.segments.add(new Segment(place.offset(), place.length(), records));
        run.bytes += place.length();
      }
      writer.close();
      written = true;
    } finally {
      if (!written) {
        writer.revertPartialWritesAndClose();
      }
    }
    runs.add(run);
    return run;
  }

  /** Those that have been written, in that order. */
  List<Run> all() {
    return runs;
  }

  @Override
  public void close() {
    try (RandomAccessFile in = reading) {
      Files.deleteIfExists(file.toPath());
      runs.forEach(Run::closeStream);
    } catch (IOException e) {
      LOG.warn("delete", "Cannot delete a spill file: " + e);
    }
  }

  /** The records of one run. */
  final class Run implements Iterator<Tuple2<?, ?>> {
    private final SerializerInstance serializer;
    private final ArrayDeque<Segment> segments = new ArrayDeque<>(1);
    private long bytes;
    private @Nullable DeserializationStream stream;
    private long leftInStream;

    private Run(SerializerInstance serializer) {
      this.serializer = serializer;
    }

    long bytesOnDisk() {
      return bytes;
    }

    @Override
    public boolean hasNext() {
      return leftInStream > 0 || !segments.isEmpty();
    }

    @Override
    public Tuple2<?, ?> next() {
      DeserializationStream in = stream != null ? stream : open(segments.remove());
      Tuple2<?, ?> record = new Tuple2<>(in.readKey(ANY), in.readValue(ANY));
      if (--leftInStream == 0) {
        closeStream();
      }
      return record;
    }

    private DeserializationStream open(Segment segment) {
      try {
        reading = reading != null ? reading : new RandomAccessFile(file, "r");
      } catch (IOException e) {
        throw Rethrow.unchecked(e);
      }
      InputStream raw =
          new BufferedInputStream(new FileRange(reading, segment.offset, segment.length));
      stream = serializer.deserializeStream(env.serializerManager().wrapStream(name, raw));
      leftInStream = segment.records;
      return stream;
    }

    private void closeStream() {
      DeserializationStream open = stream;
      stream = null;
      if (open != null) {
        open.close();
      }
    }
  }
}
