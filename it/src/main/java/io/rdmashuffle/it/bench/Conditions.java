package io.rdmashuffle.it.bench;

import java.util.Map;

/** Settings that all sides of a row share. */
enum Conditions {
  PLAIN(Map.of()),
  ZSTD(Map.of("spark.io.compression.codec", "zstd")),
  ENCRYPTED(Map.of("spark.io.encryption.enabled", "true")),
  OFF_HEAP(Map.of("spark.memory.offHeap.enabled", "true", "spark.memory.offHeap.size", "1g")),
  JAVA_SERIALIZER(Map.of("spark.serializer", "org.apache.spark.serializer.JavaSerializer")),
  /** Executors read each other's files from the disk of the host that they share. */
  HOST_LOCAL(Map.of("spark.shuffle.readHostLocalDisk", "true"));

  @SuppressWarnings("ImmutableEnumChecker")
  final Map<String, String> settings;

  Conditions(Map<String, String> settings) {
    this.settings = settings;
  }

  boolean hasRemoteBytes() {
    return this != HOST_LOCAL;
  }
}
