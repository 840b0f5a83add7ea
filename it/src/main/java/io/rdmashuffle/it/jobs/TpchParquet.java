package io.rdmashuffle.it.jobs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The TPC-H tables as Parquet files, which the first application that needs them writes. */
public final class TpchParquet implements TpchSource {
  /** The setting that names the files' directory, which every executor must see. */
  public static final String DIRECTORY = "spark.rdmashuffle.jobs.dataDirectory";

  private final TpchTables generated;

  TpchParquet(TpchTables generated) {
    this.generated = generated;
  }

  @Override
  public Dataset<Row> table(SparkSession spark, String name) {
    String set =
        "scale-%s-maps-%s-text-%s"
            .formatted(generated.scale(), generated.maps(), generated.textMebibytes());
    Path path = new Path(spark.conf().get(DIRECTORY), set + "/" + name);
    try {
      FileSystem files = path.getFileSystem(spark.sparkContext().hadoopConfiguration());
      if (!files.exists(path)) {
        write(generated.table(spark, name), files, path);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot keep a table in " + path, e);
    }
    return spark.read().parquet(path.toString());
  }

  @Override
  public boolean needsCaching() {
    return false;
  }

  /** By way of a rename, so that an interrupted run leaves no half of a table to be read. */
  private static void write(Dataset<Row> table, FileSystem files, Path path) throws IOException {
    Path partial = path.suffix(".partial-" + UUID.randomUUID());
    try {
      // Named, so that the files do not depend on the version of Spark that wrote them.
      table.write().option("compression", "snappy").parquet(partial.toString());
      if (!files.exists(path) && !files.rename(partial, path)) {
        throw new IOException("Cannot rename " + partial);
      }
    } finally {
      files.delete(partial, true);
    }
  }
}
