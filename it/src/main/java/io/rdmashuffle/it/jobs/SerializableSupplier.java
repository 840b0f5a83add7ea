package io.rdmashuffle.it.jobs;

import java.io.Serializable;

/** Code that is sent to an executor and returns a value from there. */
@FunctionalInterface
public interface SerializableSupplier<T> extends Serializable {
  T get() throws Exception;
}
