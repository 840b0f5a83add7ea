package org.apache.spark.shuffle.rdma.monitor;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

/** Reads and writes the figures. It passes over unknown fields, and refuses missing ones. */
public final class FiguresJson {
  public static final ObjectMapper MAPPER =
      new ObjectMapper()
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .setDefaultSetterInfo(JsonSetter.Value.construct(Nulls.FAIL, Nulls.FAIL));

  private FiguresJson() {}

  static <E extends LoggedEvent> E fill(E event, Record fields) {
    JsonNode tree = MAPPER.valueToTree(fields);
    tree.fieldNames().forEachRemaining(name -> event.put(name, tree.path(name)));
    return event;
  }

  /** Throws IllegalArgumentException if a field is missing or of another type. */
  static <R extends Record> R read(LoggedEvent event, Class<R> type) {
    return MAPPER.convertValue(event.fields(), type);
  }
}
