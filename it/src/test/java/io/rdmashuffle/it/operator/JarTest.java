package io.rdmashuffle.it.operator;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.ServiceLoader;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.status.AppHistoryServerPlugin;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
class JarTest {
  private static final String OURS = "org.apache.spark.shuffle.rdma.";
  private static final Pattern ALLOWED =
      Pattern.compile(
          "(io/rdmashuffle|org/apache/spark/shuffle/rdma|com/ibm/disni/(verbs|util))/.*\\.class"
              + "|io/rdmashuffle/version\\.txt"
              + "|META-INF/(MANIFEST\\.MF|LICENSE|NOTICE|licenses/.*|maven/io\\.rdmashuffle/.*)"
              + "|META-INF/services/org\\.apache\\.spark\\.status\\.AppHistoryServerPlugin"
              + "|META-INF/native/linux-\\w+/librdmashuffle\\.so");

  @Test
  void bundlesOnlyOurCodeAndDisni() throws IOException {
    try (JarFile jar = new JarFile(PluginJar.path().toFile())) {
      List<String> files =
          jar.stream().filter(e -> !e.isDirectory()).map(JarEntry::getName).toList();
      assertThat(files).filteredOn(ALLOWED.asMatchPredicate().negate()).isEmpty();
      assertThat(files)
          .contains("META-INF/LICENSE", "META-INF/NOTICE", "com/ibm/disni/verbs/RdmaCm.class")
          .noneMatch(name -> Files.exists(Project.path("plugin/target/test-classes/" + name)));
    }
  }

  @Test
  void whatAHistoryServerLoadsWorksOnJava8() throws Exception {
    try (JarFile jar = new JarFile(PluginJar.path().toFile())) {
      ClassLoader java8 = new Java8Loader(jar);
      AppHistoryServerPlugin service =
          ServiceLoader.load(AppHistoryServerPlugin.class, java8).stream()
              .filter(found -> found.type().getName().startsWith(OURS))
              .findAny()
              .orElseThrow()
              .get();
      assertThat(service.getClass().getClassLoader()).isSameAs(java8);
      assertThat(service.createListeners(new SparkConf(false), null).isEmpty()).isTrue();
      service.setupUI(null);

      for (String event : List.of("RdmaShuffleSummary", "RdmaShuffleProgress")) {
        Class<?> type = java8.loadClass(OURS + "monitor." + event);
        String json = "{\"Event\": \"%s\", \"bytes\": {}}".formatted(type.getName());
        ObjectMapper mapper = new ObjectMapper();
        mapper.setTypeFactory(mapper.getTypeFactory().withClassLoader(java8));
        assertThat(mapper.readValue(json, type)).isInstanceOf(SparkListenerEvent.class);
      }
    }
  }

  /** Refuses those of the jar's classes that Java 8 would. */
  private static final class Java8Loader extends ClassLoader {
    private static final int JAVA_8 = 52;

    private final JarFile jar;

    Java8Loader(JarFile jar) {
      super(JarTest.class.getClassLoader());
      this.jar = jar;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      JarEntry entry = jar.getJarEntry(name.replace('.', '/') + ".class");
      Class<?> known = entry == null ? super.loadClass(name, resolve) : findLoadedClass(name);
      if (known != null) {
        return known;
      }
      try {
        byte[] bytes = jar.getInputStream(entry).readAllBytes();
        if (bytes[7] > JAVA_8) {
          throw new UnsupportedClassVersionError(name);
        }
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }
}
