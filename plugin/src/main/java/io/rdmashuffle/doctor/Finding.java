package io.rdmashuffle.doctor;

import java.io.Serializable;
import java.util.Locale;

/**
 * One line of the doctor's report.
 *
 * @param detail what was seen and, unless all is well, the remedy
 */
record Finding(String check, Status status, String detail) implements Serializable {
  /** From best to worst. */
  enum Status {
    SKIP,
    OK,
    WARN,
    FAIL;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Finding ok(String check, String detail) {
    return new Finding(check, Status.OK, detail);
  }

  static Finding warn(String check, String detail) {
    return new Finding(check, Status.WARN, detail);
  }

  static Finding fail(String check, String detail) {
    return new Finding(check, Status.FAIL, detail);
  }

  boolean failed() {
    return status == Status.FAIL;
  }
}
