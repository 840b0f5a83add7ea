package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.util.Log;
import java.io.File;
import java.io.IOException;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.rdma.encode.BlockEncoder;

/** Turns what a map task holds into the files of Spark's block resolver, all of them or none. */
final class OutputFiles {
  private static final Log LOG = Log.of(OutputFiles.class);

  private OutputFiles() {}

  /** Gives the index that is on disk, which is another attempt's if that one came first. */
  static OutputIndex commit(
      IndexShuffleBlockResolver resolver,
      int shuffleId,
      long mapId,
      HeldOutput output,
      BlockEncoder encoder)
      throws IOException {
    // An empty output has no data file, as with Spark's writers.
    File data =
        output.isEmpty() ? null : resolver.createTempFile(resolver.getDataFile(shuffleId, mapId));
    try {
      if (data != null) {
        output.writeTo(data);
      }
      // Spark overwrites both arrays with those of an earlier attempt.
      OutputIndex index =
          new OutputIndex(
              encoder.lengths().clone(), data == null ? new long[0] : encoder.checksums());
      resolver.writeMetadataFileAndCommit(
          shuffleId, mapId, index.lengths(), index.checksums(), data);
      return index;
    } finally {
      // A commit has renamed or deleted it.
      if (data != null && data.exists() && !data.delete()) {
        LOG.warn("delete", "Cannot delete " + data);
      }
    }
  }
}
