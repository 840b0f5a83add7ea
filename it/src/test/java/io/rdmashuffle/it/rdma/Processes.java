package io.rdmashuffle.it.rdma;

import io.rdmashuffle.testing.Child;

/** Acts on the processes of a test's cluster. */
final class Processes {
  private Processes() {}

  static void signal(long pid, String signal) {
    try (Child kill = Child.start("sh", "-c", "kill -" + signal + " " + pid)) {
      kill.awaitSuccess();
    }
  }
}
