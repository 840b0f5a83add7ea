package org.apache.spark.shuffle.rdma.compat;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/** Calls on SQL's rows. Load it only with SQL's serializer, since Spark may run without SQL. */
public final class UnsafeRows {
  private static final String ROW = "org.apache.spark.sql.catalyst.expressions.UnsafeRow";
  private static final MethodHandle NEW_ROW = constructor();
  private static final MethodHandle FIELDS = find("numFields", int.class);
  private static final MethodHandle POINT_TO =
      find("pointTo", void.class, Object.class, long.class, int.class);
  private static final MethodHandle BASE_OBJECT = find("getBaseObject", Object.class);
  private static final MethodHandle BASE_OFFSET = find("getBaseOffset", long.class);
  private static final MethodHandle SIZE = find("getSizeInBytes", int.class);

  private UnsafeRows() {}

  public static Object newRow(int fields) {
    try {
      return (Object) NEW_ROW.invokeExact(fields);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  public static int fieldsOf(Object row) {
    try {
      return (int) FIELDS.invokeExact(row);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  public static void pointTo(Object row, byte[] array, int length) {
    try {
      POINT_TO.invokeExact(row, (Object) array, (long) Platform.BYTE_ARRAY_OFFSET, length);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  public static int sizeOf(Object row) {
    try {
      return (int) SIZE.invokeExact(row);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  /** Null for a row off the heap. */
  public static @Nullable Object baseOf(Object row) {
    try {
      return (Object) BASE_OBJECT.invokeExact(row);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  public static long addressOf(Object row) {
    try {
      return (long) BASE_OFFSET.invokeExact(row);
    } catch (Throwable e) {
      throw Rethrow.unchecked(e);
    }
  }

  /** The metric that SQL's serializer adds its rows' sizes to, if it has one. */
  @SuppressWarnings("unchecked")
  public static @Nullable AccumulatorV2<Object, Object> dataSizeOf(Serializer serializer)
      throws ReflectiveOperationException {
    Field field = serializer.getClass().getDeclaredField("dataSize");
    field.setAccessible(true);
    return (AccumulatorV2<Object, Object>) field.get(serializer);
  }

  private static MethodHandle constructor() {
    try {
      return MethodHandles.publicLookup()
          .findConstructor(Class.forName(ROW), MethodType.methodType(void.class, int.class))
          .asType(MethodType.methodType(Object.class, int.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("UnsafeRow has another constructor", e);
    }
  }

  private static MethodHandle find(String name, Class<?> result, Class<?>... parameters) {
    try {
      MethodType type = MethodType.methodType(result, parameters);
      return MethodHandles.publicLookup()
          .findVirtual(Class.forName(ROW), name, type)
          .asType(type.insertParameterTypes(0, Object.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("UnsafeRow has no " + name, e);
    }
  }
}
