package io.rdmashuffle.it.generator;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Finds keys among the constants of Spark's classes, since many have no declaration. */
@Tag(Tags.CLUSTER)
class CensusTest {
  /** A constant of a class file is its tag, two bytes of length, and its text. */
  private static final Pattern CONSTANT =
      Pattern.compile("\\x01\\x00(.)((?:spark|io|sasl)\\.[\\w.]+)", Pattern.DOTALL);

  private static final Pattern OF_INTEREST =
      Pattern.compile(
          "(?i)^spark\\.sql\\..*shuffle(?!dHash)|^spark\\.(io|buffer|file|unsafe|network)\\."
              + "|^spark\\.(?!sql\\.).*(shuffle|reducer|compress|codec|serializ|kryo|memory|offheap"
              + "|spill|crypt|sasl|\\bssl|authenticate|FetchToMem)");

  @Test
  void everyKeyOfThisSparkHasOneClass() throws IOException {
    List<String> classed = Census.entries().stream().map(Census.Entry::key).toList();
    Set<String> keys = new TreeSet<>();
    try (DirectoryStream<Path> jars =
        Files.newDirectoryStream(SparkHome.get().path().resolve("jars"), "spark-*.jar")) {
      for (Path jar : jars) {
        addKeysIn(jar, keys);
      }
    }
    keys.removeIf(key -> !OF_INTEREST.matcher(key).find());

    assertThat(keys).contains("spark.shuffle.compress", "spark.shuffle.io.maxRetries");
    assertThat(classed).doesNotHaveDuplicates();
    classed.forEach(keys::remove);
    assertThat(keys).as("keys that need a class in %s", Census.FILE).isEmpty();
  }

  private static void addKeysIn(Path jar, Set<String> keys) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        // This class has only the ends of its keys, and puts its module's name before them.
        boolean hasEnds = entry.getName().endsWith("/TransportConf.class");
        Matcher found =
            CONSTANT.matcher(new String(zip.getInputStream(entry).readAllBytes(), ISO_8859_1));
        while (found.find()) {
          String text = found.group(2);
          if (text.length() == found.group(1).charAt(0)) {
            keys.add(hasEnds && !text.startsWith("spark.") ? "spark.shuffle." + text : text);
          }
        }
      }
    }
  }
}
