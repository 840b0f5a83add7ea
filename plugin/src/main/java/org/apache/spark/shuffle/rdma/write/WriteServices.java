package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.counters.Counters;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.rdma.cipher.IoEncryption;
import org.apache.spark.shuffle.rdma.decode.SharedKryo;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/**
 * What an executor's writers share. Thread-safe.
 *
 * @param encryption gives null if there is none, or if only Spark's streams know it
 */
public record WriteServices(
    SparkEnv env,
    IndexShuffleBlockResolver resolver,
    SparkSettings spark,
    ShuffleFormat format,
    long taskHeapBytes,
    Supplier<@Nullable IoEncryption> encryption,
    SharedKryo kryo,
    Counters counters) {}
