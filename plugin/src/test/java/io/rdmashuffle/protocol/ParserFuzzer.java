package io.rdmashuffle.protocol;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Jazzer's target for any {@link Parser}. {@code it/checks/full/fuzz} runs it. */
public final class ParserFuzzer {
  private static Parser parser;

  private ParserFuzzer() {}

  /** Takes the parser's name, and the corpus directory to put first inputs into. */
  public static void fuzzerInitialize(String[] arguments) throws IOException {
    parser = Parser.valueOf(arguments[0]);
    for (int seed = 0; seed < 30; seed++) {
      Files.write(Path.of(arguments[1], "sample-" + seed), parser.sample(new Samples(seed)));
    }
  }

  public static void fuzzerTestOneInput(byte[] input) {
    parser.accepts(input);
  }
}
