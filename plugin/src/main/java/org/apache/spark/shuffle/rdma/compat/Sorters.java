package org.apache.spark.shuffle.rdma.compat;

import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;

/** Makes an ExternalSorter, whose constructor has gained parameters with defaults over time. */
public final class Sorters {
  private static final List<Class<?>> KNOWN =
      List.of(TaskContext.class, Option.class, Option.class, Option.class, Serializer.class);

  private Sorters() {}

  static boolean isPossible() {
    try {
      List<Class<?>> types = List.of(constructor().getParameterTypes());
      for (int i = KNOWN.size(); i < types.size(); i++) {
        defaultOf(i);
      }
      return types.size() >= KNOWN.size() && types.subList(0, KNOWN.size()).equals(KNOWN);
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  @SuppressWarnings("unchecked")
  public static ExternalSorter<Object, Object, Object> create(
      TaskContext context, Option<?> aggregator, Option<?> ordering, Serializer serializer) {
    Constructor<?> constructor = constructor();
    Object[] known = {context, aggregator, Option.empty(), ordering, serializer};
    Object[] arguments = Arrays.copyOf(known, constructor.getParameterCount());
    try {
      for (int i = known.length; i < arguments.length; i++) {
        arguments[i] = defaultOf(i);
      }
      return (ExternalSorter<Object, Object, Object>) constructor.newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Cannot create Spark's ExternalSorter", e);
    }
  }

  private static Constructor<?> constructor() {
    return ExternalSorter.class.getConstructors()[0];
  }

  private static Object defaultOf(int parameter) throws ReflectiveOperationException {
    return ExternalSorter.class
        .getMethod("$lessinit$greater$default$" + (parameter + 1))
        .invoke(null);
  }
}
