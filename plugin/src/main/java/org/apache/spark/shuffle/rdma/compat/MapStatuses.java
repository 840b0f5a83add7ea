package org.apache.spark.shuffle.rdma.compat;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.WrongMethodTypeException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;

/**
 * Makes one map task's status. From Spark 4.1 it carries a checksum of the rows, whatever their
 * order, by which the scheduler notices that a retry has produced others.
 */
public final class MapStatuses {
  private static final String ROW_CHECKSUM = "org.apache.spark.shuffle.checksum.RowBasedChecksum";

  /** All null before Spark 4.1. */
  private static final @Nullable Method CHECKSUMS_OF =
      methodOrNull(ShuffleDependency.class.getName(), "rowBasedChecksums");

  private static final @Nullable Method AGGREGATE =
      methodOrNull(ROW_CHECKSUM, "getAggregatedChecksumValue");
  private static final @Nullable MethodHandle UPDATE =
      handleOf(methodOrNull(ROW_CHECKSUM, "update"));
  private static final @Nullable Method APPLY = methodOrNull(MapStatus$.class.getName(), "apply");

  private final Object[] rowChecksums;

  public MapStatuses(ShuffleDependency<?, ?, ?> dependency) throws ReflectiveOperationException {
    Object checksums = CHECKSUMS_OF == null ? null : CHECKSUMS_OF.invoke(dependency);
    rowChecksums = checksums == null ? new Object[0] : (Object[]) checksums;
  }

  /** Whether this Spark's status has only what this class knows how to fill in. */
  public static boolean arePossible() {
    List<Class<?>> known = new ArrayList<>(List.of(BlockManagerId.class, long[].class, long.class));
    if (CHECKSUMS_OF != null) {
      known.add(long.class);
    }
    return APPLY != null
        && List.of(APPLY.getParameterTypes()).equals(known)
        && (CHECKSUMS_OF == null || (AGGREGATE != null && UPDATE != null));
  }

  public void addRecord(int partition, Object key, Object value) {
    if (UPDATE != null && rowChecksums.length > 0) {
      try {
        UPDATE.invokeExact(rowChecksums[partition], key, value);
      } catch (Throwable e) {
        throw Rethrow.unchecked(e);
      }
    }
  }

  public MapStatus statusOf(BlockManagerId server, long[] lengths, long mapId) {
    try {
      Method apply = Objects.requireNonNull(APPLY);
      if (AGGREGATE == null) {
        return (MapStatus) apply.invoke(MapStatus$.MODULE$, server, lengths, mapId);
      }
      Object checksum =
          rowChecksums.length == 0 ? 0L : AGGREGATE.invoke(null, (Object) rowChecksums);
      return (MapStatus) apply.invoke(MapStatus$.MODULE$, server, lengths, mapId, checksum);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Cannot create Spark's MapStatus", e);
    }
  }

  private static @Nullable Method methodOrNull(String type, String name) {
    try {
      return Arrays.stream(Class.forName(type).getMethods())
          .filter(method -> method.getName().equals(name))
          .findAny()
          .orElse(null);
    } catch (ClassNotFoundException olderSpark) {
      return null;
    }
  }

  private static @Nullable MethodHandle handleOf(@Nullable Method update) {
    try {
      return update == null
          ? null
          : MethodHandles.publicLookup()
              .unreflect(update)
              .asType(MethodType.methodType(void.class, Object.class, Object.class, Object.class));
    } catch (IllegalAccessException | WrongMethodTypeException anotherSignature) {
      return null;
    }
  }
}
