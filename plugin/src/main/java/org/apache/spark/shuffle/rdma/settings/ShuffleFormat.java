package org.apache.spark.shuffle.rdma.settings;

import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.jspecify.annotations.Nullable;

/** What Spark's own settings say about the bytes in shuffle files. Immutable. */
public final class ShuffleFormat {
  private static final String NONE = "none";
  private static final Set<String> JOINABLE_CODECS = Set.of(NONE, "lz4", "lzf", "snappy", "zstd");

  private final String codec;
  private final boolean encrypted;
  private final boolean hasChecksums;
  private final String checksumAlgorithm;
  private final boolean verifies;
  private final boolean oldProtocol;
  private final boolean fastMerge;

  public ShuffleFormat(SparkConf conf) {
    codec =
        !conf.getBoolean("spark.shuffle.compress", true)
            ? NONE
            : conf.get("spark.io.compression.codec", "lz4")
                .toLowerCase(Locale.ROOT)
                .replaceFirst("^org\\.apache\\.spark\\.io\\.(\\w+)compressioncodec$", "$1");
    encrypted = conf.getBoolean("spark.io.encryption.enabled", false);
    hasChecksums = conf.getBoolean("spark.shuffle.checksum.enabled", true);
    checksumAlgorithm =
        conf.get("spark.shuffle.checksum.algorithm", "ADLER32").toUpperCase(Locale.ROOT);
    // With that setting Spark fetches a damaged block again, as we do after a mismatch.
    boolean byDefault =
        !codec.equals("lz4")
            || conf.getBoolean("spark.shuffle.detectCorrupt.useExtraMemory", false);
    verifies = hasChecksums && Settings.VERIFY_CHECKSUMS.in(conf).orElse(byDefault);
    fastMerge = conf.getBoolean("spark.shuffle.unsafe.fastMergeEnabled", true);
    oldProtocol = conf.getBoolean("spark.shuffle.useOldFetchProtocol", false);
  }

  /** Whether blocks laid end to end decode as one stream, if their serializer allows it too. */
  public boolean isJoinable() {
    return !encrypted && JOINABLE_CODECS.contains(codec);
  }

  /** Whether the serialized writer encrypts or compresses its spills anew when it merges them. */
  public boolean mergeRewritesBytes() {
    return !fastMerge || !isJoinable();
  }

  public boolean isEncrypted() {
    return encrypted;
  }

  public boolean hasChecksums() {
    return hasChecksums;
  }

  public String checksumAlgorithm() {
    return checksumAlgorithm;
  }

  /** Whether a map id is a partition number, so that one id can name different outputs. */
  public boolean reusesMapIds() {
    return oldProtocol;
  }

  /** Makes the checksum that blocks are checked with, or null if they are not checked. */
  public @Nullable Supplier<Checksum> verifier() {
    return verifies ? () -> ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm) : null;
  }
}
