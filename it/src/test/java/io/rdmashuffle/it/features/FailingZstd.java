package io.rdmashuffle.it.features;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkConf;
import org.apache.spark.io.ZStdCompressionCodec;
import org.apache.spark.unsafe.Platform;

/** Spark's zstd, which on request fails to open streams, as if their headers were damaged. */
public final class FailingZstd extends ZStdCompressionCodec {
  /** How many of this JVM's next streams fail. */
  static final AtomicInteger FAILURES = new AtomicInteger();

  public FailingZstd(SparkConf conf) {
    super(conf);
  }

  @Override
  public InputStream compressedInputStream(InputStream in) {
    if (FAILURES.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
      Platform.throwException(new IOException("This stream fails to open on purpose"));
    }
    return super.compressedInputStream(in);
  }
}
