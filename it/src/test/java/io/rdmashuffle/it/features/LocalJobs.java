package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import java.io.File;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * Runs jobs in local mode, on stock Spark or with the plugin, and checks that they leave nothing.
 */
final class LocalJobs {
  static final String FORCE_SPILL = "spark.shuffle.spill.numElementsForceSpillThreshold";

  interface KeyOfRow extends IntFunction<Object>, Serializable {}

  private LocalJobs() {}

  static <T> ArrayList<T> add(ArrayList<T> list, T more) {
    list.add(more);
    return list;
  }

  static <T> ArrayList<T> addAll(ArrayList<T> list, ArrayList<T> more) {
    list.addAll(more);
    return list;
  }

  static List<String> text(JavaPairRDD<Object, ?> pairs) {
    return List.copyOf(
        pairs
            .map(pair -> (pair._1() == null ? "" : pair._1().getClass().getSimpleName()) + pair)
            .collect());
  }

  static JavaPairRDD<Object, Integer> input(
      JavaSparkContext context, KeyOfRow keys, int rows, int maps) {
    return context
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMap(map -> IntStream.range(rows / maps * map, rows / maps * (map + 1)).iterator())
        .mapToPair(row -> new Tuple2<>(keys.apply(row), row));
  }

  static void assertLikeStock(Map<String, String> settings, Function<JavaSparkContext, ?> job) {
    Object stock = run(false, settings, job);
    Object ours =
        run(
            true,
            settings,
            context -> {
              Object result = job.apply(context);
              assertThat(Executors.counters(context)).containsEntry("sparkWriter.combines", 0L);
              return result;
            });
    assertThat(ours).isEqualTo(stock);
  }

  static <T> T run(
      boolean plugin, Map<String, String> settings, Function<JavaSparkContext, T> job) {
    SparkConf conf =
        new SparkConf(false)
            .setMaster("local[1]")
            .setAppName("combiner")
            .set("spark.ui.enabled", "false")
            .set("spark.shuffle.manager", plugin ? Executors.RDMA_MANAGER : "sort")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.unsafe.exceptionOnMemoryLeak", "true")
            .set("spark.testing.reservedMemory", "0");
    settings.forEach(conf::set);
    try (JavaSparkContext context = new JavaSparkContext(conf)) {
      T result = job.apply(context);
      assertThat(context.env().memoryManager().executionMemoryUsed()).isZero();
      assertThat(files(context))
          .noneMatch(file -> file.getName().matches("temp_.*|.*\\.data\\..*"));
      return result;
    }
  }

  static Stream<File> files(JavaSparkContext context) {
    return Arrays.stream(context.env().blockManager().diskBlockManager().localDirs())
        .flatMap(directory -> FileUtils.listFiles(directory, null, true).stream());
  }
}
