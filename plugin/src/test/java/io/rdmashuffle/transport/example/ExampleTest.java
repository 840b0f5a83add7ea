package io.rdmashuffle.transport.example;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.RequiresRdma;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExampleTest {
  private static final String PACKAGE = ExampleTest.class.getPackageName().replace('.', '/');
  private static final String EXPORT = "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED";

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"Server", "Client"})
  void theDocShowsTheCodeThatRuns(String name) throws IOException {
    String source =
        Files.readString(Project.path("plugin/src/test/java/" + PACKAGE + "/" + name + ".java"));
    String withoutImports = source.substring(source.indexOf("/**"));

    assertThat(Files.readString(Project.path("docs/transport.md")))
        .contains("```java\n" + withoutImports + "```\n");
  }

  @Test
  @RequiresRdma
  void writesAndReadsAStringWithOnlyTheJar() throws Exception {
    String classPath = jar() + ":" + exampleClasses();
    String tokenFile = directory.resolve("token").toString();
    try (Child server = java(classPath, Server.class, tokenFile)) {
      String[] address = server.awaitLine("listening on ").split(" ");
      try (Child client =
          java(classPath, Client.class, tokenFile, address[0], address[1], "Hello, RDMA")) {
        assertThat(client.awaitSuccess()).isEqualTo("read over verbs: Hello, RDMA");
      }
      assertThat(server.awaitLine("found: ")).isEqualTo("Hello, RDMA");
      server.awaitSuccess();
    }
  }

  private static Path jar() throws IOException {
    try (Stream<Path> files = Files.list(Project.path("plugin/target"))) {
      List<Path> jars =
          files
              .filter(file -> file.getFileName().toString().matches("rdma-shuffle-.*\\.jar"))
              .toList();
      assertThat(jars).as("the jar of mvn -DskipTests package").hasSize(1);
      return jars.get(0);
    }
  }

  /** A copy of the example's package, apart from the other tests. */
  private Path exampleClasses() throws Exception {
    Path copy = Files.createDirectories(directory.resolve("classes/" + PACKAGE));
    for (Class<?> main : List.of(Server.class, Client.class)) {
      for (Class<?> member : main.getNestMembers()) {
        String file = member.getName().substring(PACKAGE.length() + 1) + ".class";
        try (InputStream in = member.getResourceAsStream(file)) {
          Files.copy(in, copy.resolve(file));
        }
      }
    }
    return directory.resolve("classes");
  }

  /** With the one option that the doc names. */
  private static Child java(String classPath, Class<?> main, String... arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return Child.start(
        Stream.concat(
                Stream.of(java, EXPORT, "-cp", classPath, main.getName()), Stream.of(arguments))
            .toArray(String[]::new));
  }
}
