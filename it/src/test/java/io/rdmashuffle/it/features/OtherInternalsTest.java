package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.collection.ExternalAppendOnlyMap;
import org.apache.spark.util.collection.ExternalSorter;
import org.apache.spark.util.collection.Spillable;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.commons.ClassRemapper;
import org.apache.xbean.asm9.commons.Remapper;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag(Tags.CLUSTER)
class OtherInternalsTest {
  private static final String CALLED = "toCompletionIterator";
  private static final String INHERITED = "maybeSpill";

  @Test
  void sparkThatHasRenamedAMethodWarnsAndRunsStock(@TempDir Path scratch) throws IOException {
    Stock.prepare(Pairs.SMALL);
    Path patched = scratch.resolve("classes");
    rename(CALLED, ShuffleBlockFetcherIterator.class, patched);
    rename(CALLED, BlockStoreShuffleReader.class, patched);
    for (Class<?> type :
        List.of(Spillable.class, ExternalSorter.class, ExternalAppendOnlyMap.class)) {
      rename(INHERITED, type, patched);
    }
    Path file = scratch.resolve("report");
    List<String> options =
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-Dspark.master=local[2]",
            "-Dspark.ui.enabled=false",
            "-Dspark.shuffle.manager=" + Executors.RDMA_MANAGER);
    String[] command = Child.javaCommand(options, SubmittedJob.class, file.toString());
    int classPath = List.of(command).indexOf("-cp") + 1;
    command[classPath] = patched + File.pathSeparator + command[classPath];

    try (Child driver = Child.start(command)) {
      assertThat(Checks.pluginWarnings(driver.awaitSuccess()))
          .singleElement()
          .asString()
          .contains(
              "internals differ", "stock shuffle runs", "docs/compatibility.md", CALLED, INHERITED);
    }
    SubmittedJob.Report report = SubmittedJob.read(file);
    assertThat(report.answer()).isEqualTo(Stock.answerOf(Pairs.SMALL));
    assertThat(report.counters()).isEmpty();
  }

  private static void rename(String method, Class<?> type, Path classes) throws IOException {
    Remapper renamer =
        new Remapper() {
          @Override
          public String mapMethodName(String owner, String name, String descriptor) {
            return name.equals(method) ? "renamed" : name;
          }
        };
    String name = type.getName().replace('.', '/') + ".class";
    ClassWriter writer = new ClassWriter(0);
    try (InputStream original = type.getResourceAsStream("/" + name)) {
      new ClassReader(original).accept(new ClassRemapper(writer, renamer), 0);
    }
    Files.createDirectories(classes.resolve(name).getParent());
    Files.write(classes.resolve(name), writer.toByteArray());
  }
}
