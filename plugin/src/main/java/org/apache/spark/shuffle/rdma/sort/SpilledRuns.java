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
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.FileSegment;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * One task's runs, compressed and encrypted as Spark's spills are. They take turns among a few
 * temporary files, so they spread over the local disks, and a merge of any number needs few
 * descriptors. One thread at a time adds. Closing frees a cipher's native memory and may come from
 * another thread, so it and reading share a lock.
 */
final class SpilledRuns implements AutoCloseable {
  private static final Log LOG = Log.of(SpilledRuns.class);
  private static final int MAX_FILES = 32;
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  /** A run has several streams, since a deserializer may keep every object that it has read. */
  private record Segment(long offset, long length, long records) {}

  /** A temporary file, which is opened by the first run that reads it. */
  private static final class Shared {
    final BlockId name;
    final File file;
    @Nullable RandomAccessFile reading;

    Shared(Tuple2<? extends BlockId, File> temporary) {
      name = temporary._1();
      file = temporary._2();
    }
  }

  private final SparkEnv env;
  private final Function<DiskBlockManager, Tuple2<? extends BlockId, File>> newFile;
  private final List<Shared> files = new ArrayList<>();
  private final List<Run> runs = new ArrayList<>();
  private boolean closed;

  SpilledRuns(SparkEnv env, Function<DiskBlockManager, Tuple2<? extends BlockId, File>> newFile) {
    this.env = env;
    this.newFile = newFile;
  }

  private synchronized Run newRun(SerializerInstance serializer) {
    requireOpen();
    if (files.size() < MAX_FILES) {
      files.add(new Shared(newFile.apply(env.blockManager().diskBlockManager())));
    }
    Run run = new Run(files.get(runs.size() % MAX_FILES), serializer);
    runs.add(run);
    return run;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException(
          "The spill files have been deleted, since their task has ended");
    }
  }

  Run add(Iterator<Tuple2<?, ?>> sorted, SerializerInstance serializer) {
    SparkSettings spark = new SparkSettings(env.conf());
    long recordsPerStream = spark.spillBatchRecords();
    Run run = newRun(serializer);
    DiskBlockObjectWriter writer =
        env.blockManager()
            .getDiskWriter(
                run.shared.name,
                run.shared.file,
                serializer,
                spark.fileBufferBytes(),
                new ShuffleWriteMetrics());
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
    return run;
  }

  /** Those that have been written, in that order. */
  synchronized List<Run> all() {
    return List.copyOf(runs);
  }

  @Override
  public synchronized void close() {
    closed = true;
    for (Shared shared : files) {
      try (RandomAccessFile in = shared.reading) {
        Files.deleteIfExists(shared.file.toPath());
      } catch (IOException e) {
        LOG.warn("delete", "Cannot delete a spill file: " + e);
      }
    }
    files.clear();
    runs.forEach(Run::closeStream);
    runs.clear();
  }

  /** The records of one run. */
  final class Run implements Iterator<Tuple2<?, ?>> {
    private final Shared shared;
    private final SerializerInstance serializer;
    private final ArrayDeque<Segment> segments = new ArrayDeque<>(1);
    private long bytes;
    private @Nullable DeserializationStream stream;
    private long leftInStream;

    private Run(Shared shared, SerializerInstance serializer) {
      this.shared = shared;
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
      synchronized (SpilledRuns.this) {
        requireOpen();
        DeserializationStream in = stream != null ? stream : open(segments.remove());
        Tuple2<?, ?> record = new Tuple2<>(in.readKey(ANY), in.readValue(ANY));
        if (--leftInStream == 0) {
          closeStream();
        }
        return record;
      }
    }

    private DeserializationStream open(Segment segment) {
      try {
        shared.reading =
            shared.reading != null ? shared.reading : new RandomAccessFile(shared.file, "r");
      } catch (IOException e) {
        throw Rethrow.unchecked(e);
      }
      InputStream raw =
          new BufferedInputStream(new FileRange(shared.reading, segment.offset, segment.length));
      stream = serializer.deserializeStream(env.serializerManager().wrapStream(shared.name, raw));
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
