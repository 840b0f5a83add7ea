package org.apache.spark.shuffle.rdma.settings;

import static org.apache.spark.internal.config.package$.MODULE$;

import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.jspecify.annotations.Nullable;

/** What Spark's own settings say about the bytes in shuffle files. Immutable. */
public final class ShuffleFormat {
  public static final String NONE = "none";
  public static final String LZ4 = "lz4";
  public static final String ZSTD = "zstd";

  /** Spark's cipher, unless an internal setting names another. */
  public static final String COUNTER_MODE = "AES/CTR/NoPadding";

  private static final Set<String> JOINABLE_CODECS = Set.of(NONE, LZ4, "lzf", "snappy", ZSTD);

  /** The short name of one of Spark's codecs, {@link #NONE}, or a class name in lower case. */
  public final String codec;

  private final boolean encrypted;
  private final boolean counterMode;
  private final boolean hasChecksums;
  public final String checksumAlgorithm;
  private final boolean verifies;
  private final boolean oldProtocol;
  private final boolean fastMerge;

  /** Whether a block that does not decode is a fetch failure, and not merely the task's. */
  public final boolean detectsCorruption;

  /** How much of a block Spark is set to decode before the task sees any of it. */
  public final long decodeAheadBytes;

  public ShuffleFormat(SparkConf conf) {
    SparkSettings spark = new SparkSettings(conf);
    codec =
        !spark.flag(MODULE$.SHUFFLE_COMPRESS())
            ? NONE
            : conf.get(MODULE$.IO_COMPRESSION_CODEC())
                .toLowerCase(Locale.ROOT)
                .replaceFirst("^org\\.apache\\.spark\\.io\\.(\\w+)compressioncodec$", "$1");
    encrypted = spark.flag(MODULE$.IO_ENCRYPTION_ENABLED());
    counterMode =
        conf.get("spark.io.crypto.cipher.transformation", COUNTER_MODE).equals(COUNTER_MODE);
    hasChecksums = spark.flag(MODULE$.SHUFFLE_CHECKSUM_ENABLED());
    checksumAlgorithm = conf.get(MODULE$.SHUFFLE_CHECKSUM_ALGORITHM()).toUpperCase(Locale.ROOT);
    // With that setting Spark fetches a damaged block again, as we do after a mismatch.
    boolean byDefault = !codec.equals(LZ4) || spark.flag(MODULE$.SHUFFLE_DETECT_CORRUPT_MEMORY());
    verifies = hasChecksums && Settings.VERIFY_CHECKSUMS.in(conf).orElse(byDefault);
    fastMerge = spark.flag(MODULE$.SHUFFLE_UNSAFE_FAST_MERGE_ENABLE());
    oldProtocol = spark.flag(MODULE$.SHUFFLE_USE_OLD_FETCH_PROTOCOL());
    detectsCorruption = spark.flag(MODULE$.SHUFFLE_DETECT_CORRUPT());
    decodeAheadBytes =
        spark.flag(MODULE$.SHUFFLE_DETECT_CORRUPT_MEMORY()) ? spark.maxBytesInFlight() / 3 : 0;
  }

  /** Whether Spark would notice some damage early enough to fetch the block again. */
  public boolean findsDamageOnOpening() {
    return decodeAheadBytes > 0 || codec.equals("snappy");
  }

  /** Whether blocks laid end to end decode as one stream, if their serializer allows it too. */
  public boolean isJoinable() {
    return !encrypted && codecJoins();
  }

  /** Whether the codec reads several of its streams, laid end to end, as one. */
  public boolean codecJoins() {
    return JOINABLE_CODECS.contains(codec);
  }

  /** Whether a block is just what the serializer wrote. */
  public boolean isRaw() {
    return !encrypted && codec.equals(NONE);
  }

  public boolean hasUnknownCipher() {
    return encrypted && !counterMode;
  }

  /** Whether the serialized writer encrypts or compresses its spills anew when it merges them. */
  public boolean mergeRewritesBytes() {
    return !fastMerge || !isJoinable();
  }

  public boolean isEncrypted() {
    return encrypted;
  }

  /** Of the kind that Spark stores, or null if it stores none. */
  public @Nullable Checksum newChecksum() {
    return hasChecksums ? ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm) : null;
  }

  /** One for each partition, or none if Spark stores none. */
  public Checksum[] newChecksums(int partitions) {
    return hasChecksums
        ? ShuffleChecksumHelper.createPartitionChecksums(partitions, checksumAlgorithm)
        : new Checksum[0];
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
