package io.rdmashuffle.it.bench;

import java.util.List;

/** One row of suite {@code read}. */
record ReadSize(String measure, int bytes, Target target) {
  static final List<ReadSize> ALL =
      List.of(
          new ReadSize("1 KiB READs", 1 << 10, Target.atLeast(0.7)),
          new ReadSize("64 KiB READs", 64 << 10, Target.atLeast(0.9)),
          new ReadSize("1 MiB READs", 1 << 20, Target.atLeast(0.9)));
}
