package io.rdmashuffle.it.operator;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
class JarTest {
  private static final Pattern ALLOWED =
      Pattern.compile(
          "(io/rdmashuffle|org/apache/spark/shuffle/rdma|com/ibm/disni/(verbs|util))/.*\\.class"
              + "|io/rdmashuffle/version\\.txt"
              + "|META-INF/(MANIFEST\\.MF|LICENSE|NOTICE|licenses/.*|maven/io\\.rdmashuffle/.*)"
              + "|META-INF/native/linux-\\w+/librdmashuffle\\.so");

  @Test
  void bundlesOnlyOurCodeAndDisni() throws IOException {
    try (JarFile jar = new JarFile(PluginJar.path().toFile())) {
      List<String> files =
          jar.stream().filter(e -> !e.isDirectory()).map(JarEntry::getName).toList();
      assertThat(files).filteredOn(ALLOWED.asMatchPredicate().negate()).isEmpty();
      assertThat(files)
          .contains("META-INF/LICENSE", "META-INF/NOTICE", "com/ibm/disni/verbs/RdmaCm.class")
          .noneMatch(name -> name.contains("/testing/") || name.endsWith("Test.class"));
    }
  }

  /** The versions that a library needs stand in its string table. */
  @Test
  void theNativeLibraryNeedsNoGlibcAfter228() throws IOException {
    try (JarFile jar = new JarFile(PluginJar.path().toFile())) {
      JarEntry library =
          jar.stream().filter(e -> e.getName().endsWith(".so")).findAny().orElseThrow();
      String bytes = new String(jar.getInputStream(library).readAllBytes(), ISO_8859_1);
      assertThat(Pattern.compile("\0GLIBC_2\\.(\\d+)").matcher(bytes).results())
          .map(found -> Integer.parseInt(found.group(1)))
          .isNotEmpty()
          .allSatisfy(minor -> assertThat(minor).isLessThanOrEqualTo(28));
      assertThat(bytes).doesNotContain("GLIBC_ABI_");
    }
  }
}
