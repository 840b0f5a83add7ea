package io.rdmashuffle.it.operator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Manual;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.yaml.snakeyaml.Yaml;

/** The files that no test can apply agree with those that {@code KubernetesOnVerbs} runs. */
@Tag(Tags.CLUSTER)
class KubernetesFilesTest {
  @Test
  void theSparkApplicationHasTheTemplatesPodAndTheManualsSettings() throws IOException {
    Properties settings = new Properties();
    settings.load(new StringReader(Manual.block("kubernetes.md", "Run a job", "properties")));
    settings.remove("spark.kubernetes.executor.podTemplateFile");

    String application = "spark-application.yaml.template";
    assertThat(valueIn(application, "spec", "sparkConf")).isEqualTo(Map.copyOf(settings));
    assertThat(valueIn(application, "spec", "executor", "template", "spec"))
        .isEqualTo(valueIn("executor-pod.yaml.template", "spec"));
  }

  @Test
  void theDockerfileCopiesThisReleasesJar() {
    assertThat(Project.path("conf/Dockerfile"))
        .content()
        .contains("COPY " + PluginJar.path().getFileName() + " ");
  }

  private static Object valueIn(String file, String... keys) throws IOException {
    Object value = new Yaml().load(Files.readString(Project.path("conf/" + file)));
    for (String key : keys) {
      value = ((Map<?, ?>) value).get(key);
    }
    return value;
  }
}
