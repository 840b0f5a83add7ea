package org.apache.spark.shuffle.rdma.decode;

import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;

/**
 * The serializers whose streams are known to have no header and no end marker. Any serializer may
 * claim to support relocation, and still have either.
 */
public final class KnownSerializers {
  private KnownSerializers() {}

  /** By name, since Spark may run without SQL. */
  public static boolean isSqlRows(Serializer serializer) {
    return serializer
        .getClass()
        .getName()
        .equals("org.apache.spark.sql.execution.UnsafeRowSerializer");
  }

  /** Whether the records of several streams, laid end to end, read as one stream. */
  public static boolean concatenates(Serializer serializer) {
    return (isSqlRows(serializer) || serializer.getClass() == KryoSerializer.class)
        && serializer.supportsRelocationOfSerializedObjects();
  }
}
