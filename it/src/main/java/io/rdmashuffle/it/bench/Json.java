package io.rdmashuffle.it.bench;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.ObjectMapper;

/**
 * Spark's Jackson, for the results file and for the lines between the benchmark and its drivers.
 */
final class Json {
  static final ObjectMapper MAPPER =
      new ObjectMapper().setVisibility(PropertyAccessor.CREATOR, Visibility.ANY);

  private Json() {}
}
