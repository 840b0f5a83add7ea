package io.rdmashuffle.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the test bed's scripts do before they install or boot anything. */
class ScriptsTest {
  @ParameterizedTest
  @ValueSource(strings = {"with-rdma", "spark-home", "jdk", "junit", "release", "verify"})
  void printsHelp(String script) {
    try (Child child = start(script + " --help")) {
      assertThat(child.awaitSuccess()).startsWith("Usage: it/" + script).doesNotContain("\n#");
    }
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          with-rdma                      | 125 | no command given
          with-rdma --fast true          | 125 | unknown option --fast
          with-rdma --timeout            | 125 | --timeout needs a value
          with-rdma --timeout=soon true  | 125 | --timeout takes a number of seconds
          with-rdma --guests 3 true      | 125 | --guests takes 1 or 2
          with-rdma --links 0 true       | 125 | --links takes 1 or 2
          with-rdma --mtu 1500 true      | 125 | --mtu takes 4096 or 1024
          with-rdma --arm 64K true       | 125 | --arm takes a page size, 4K or 16K
          with-rdma --memlock 8MiB true  | 125 | --memlock takes a size such as
          with-rdma --memory 1M true     | 125 | at least 512M
          spark-home 3.4.1               | 1   | not a Spark version of 3.5.0 or later
          spark-home 4.0.5_2.12          | 1   | only for Scala 2.13
          spark-home 3.5.0 4.0.5         | 1   | too many arguments
          jdk latest                     | 1   | such as 17 or 25
          junit --fast                   | 2   | unknown option --fast
          junit --timeout soon           | 2   | --timeout takes a number of seconds
          junit --mtu 1024               | 2   | --mtu needs --guest
          junit --arm 4K                 | 2   | --arm needs --guest
          junit NoSuchTest               | 2   | no compiled test is named NoSuchTest
          junit --only ATest BTest       | 2   | take the place of a SELECTOR
          release                        | 1   | give a directory
          release --tag 9.9.9 unused     | 1   | must be tagged v
          release --fast unused          | 1   | unknown option --fast
          verify --full nothing          | 1   | no part is named nothing
          verify host                    | 1   | put --full before
          verify --fast                  | 1   | unknown argument --fast
          """)
  void explainsBadArguments(String command, int status, String message) {
    try (Child child = start(command)) {
      assertThat(child.awaitExit()).isEqualTo(status);
      assertThat(child.output()).contains(message).hasLineCount(1);
    }
  }

  @Test
  void everyLongScriptIsAPartAndEveryPlaceHasOneForItsOtherTests() {
    try (Child child = start("verify --list")) {
      List<String> lines = child.awaitSuccess().lines().toList();
      assertThat(lines.stream().map(line -> line.split(" ")[0]))
          .doesNotHaveDuplicates()
          .contains(Project.path("it/checks/full").toFile().list());
      assertThat(lines).filteredOn(line -> line.contains("every other test")).hasSize(4);
    }
  }

  @Test
  @Tag(Tags.CLUSTER)
  void aSparkHomeWorksFromThePath() {
    String script = "unset JAVA_HOME RDMA_BED_JDK; PATH=$0/bin:$PATH; spark-submit --version";
    try (Child child = Child.start("sh", "-c", script, SparkHome.get().path().toString())) {
      assertThat(child.awaitSuccess()).contains("Using Scala version");
    }
  }

  private static Child start(String command) {
    String[] words = command.split(" ");
    words[0] = Project.path("it/" + words[0]).toString();
    return Child.start(words);
  }
}
