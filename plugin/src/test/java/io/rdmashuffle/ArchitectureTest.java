package io.rdmashuffle;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The package rules of docs/dev/architecture.md. */
class ArchitectureTest {
  private static final String CORE = "io.rdmashuffle.";
  private static final String SPARK_SIDE = "org.apache.spark.shuffle.rdma";

  /** Every package of the jar. Each may import only those after it. */
  private static final List<String> TOP_DOWN =
      List.of(
          CORE + "cli",
          CORE + "doctor",
          SPARK_SIDE + ".advise",
          SPARK_SIDE + ".advise.report",
          SPARK_SIDE + ".advise.model",
          SPARK_SIDE + ".advise.logs",
          SPARK_SIDE,
          SPARK_SIDE + ".entry",
          SPARK_SIDE + ".ui",
          SPARK_SIDE + ".advice",
          SPARK_SIDE + ".monitor.live",
          SPARK_SIDE + ".monitor",
          SPARK_SIDE + ".monitor.figures",
          SPARK_SIDE + ".client",
          SPARK_SIDE + ".runtime",
          SPARK_SIDE + ".write",
          SPARK_SIDE + ".read",
          SPARK_SIDE + ".encode",
          SPARK_SIDE + ".decode",
          SPARK_SIDE + ".cipher",
          SPARK_SIDE + ".combine",
          SPARK_SIDE + ".sort",
          SPARK_SIDE + ".compat",
          SPARK_SIDE + ".settings",
          CORE + "service.daemon",
          CORE + "service.link",
          CORE + "service",
          CORE + "fetch",
          CORE + "fetch.peer",
          CORE + "fetch.locate",
          CORE + "fetch.buffer",
          CORE + "serve",
          CORE + "local",
          CORE + "block",
          CORE + "protocol",
          CORE + "transport.verbs",
          CORE + "transport.tcp",
          CORE + "transport",
          CORE + "nativehelpers",
          CORE + "host",
          CORE + "files",
          CORE + "counters",
          CORE + "util");

  /** The API's classes are built on the SPI, which names their types, so the two are one layer. */
  private static final String SPI = CORE + "transport.spi";

  /** The parts of the jar's commands that run as a Spark job. */
  private static final DescribedPredicate<JavaClass> COMMANDS_SPARK_JOBS =
      DescribedPredicate.describe(
          "a command's Spark job",
          type ->
              type.getName()
                  .matches("io\\.rdmashuffle\\.doctor\\.(ClusterJob|BarrierRank)(\\$.*)?"));

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(
              location ->
                  !location.contains("/io/rdmashuffle/it/") && !location.contains("/testing/"))
          // The copy of SLF4J that DiSNI logs to.
          .withImportOption(location -> !location.contains("/nativehelpers/slf4j/"))
          .importPackages("io.rdmashuffle", SPARK_SIDE);

  @Test
  void everyPackageHasAPlace() {
    assertThat(PRODUCT.stream().map(ArchitectureTest::layerOf).distinct())
        .containsExactlyInAnyOrderElementsOf(TOP_DOWN);
  }

  @Test
  void importsPointDown() {
    List<String> upward = new ArrayList<>();
    for (JavaClass type : PRODUCT) {
      int place = TOP_DOWN.indexOf(layerOf(type));
      type.getDirectDependenciesFromSelf().stream()
          .filter(use -> TOP_DOWN.subList(0, place).contains(layerOf(use.getTargetClass())))
          .forEach(use -> upward.add(use.getDescription()));
    }
    assertThat(upward).isEmpty();
  }

  @Test
  void noPackageOutgrowsOneJob() {
    Map<String, Long> files =
        PRODUCT.stream()
            .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
            .collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting()));
    // Each of its classes is one object of the verbs API, or one step in its use.
    files.remove(CORE + "transport.verbs");

    assertThat(files).allSatisfy((name, count) -> assertThat(count).as(name).isLessThan(23));
  }

  @Test
  void theSortAndTheCombinerKnowNoBlocks() {
    for (String name : List.of(".sort", ".combine")) {
      forbid(
          SPARK_SIDE + name, CORE + "block", CORE + "fetch..", CORE + "local", CORE + "protocol");
    }
  }

  @Test
  void onlyOneClassCountsBytesByPath() {
    for (String counter :
        List.of(
            "BYTES_DIRECT",
            "BYTES_STAGED",
            "BYTES_FALLBACK",
            "BYTES_LOCAL",
            "BYTES_VERBS",
            "BYTES_SPILLED")) {
      noClasses()
          .that()
          .resideOutsideOfPackages(
              CORE + "counters",
              SPARK_SIDE + ".monitor..",
              SPARK_SIDE + ".advice",
              SPARK_SIDE + ".ui")
          .and()
          .doNotBelongToAnyOf(Arrival.class, BlockPath.class)
          .should()
          .accessField(Counter.class, counter)
          .orShould()
          .accessField(BlockPath.class, "bytes")
          .check(PRODUCT);
    }
  }

  @Test
  void theRootHasOnlyWhatUsersName() {
    assertThat(
            PRODUCT.stream()
                .filter(type -> type.getPackageName().equals(SPARK_SIDE))
                .map(JavaClass::getSimpleName))
        .containsExactlyInAnyOrder("RdmaShuffleManager", "RdmaShufflePlugin", "package-info");
  }

  @Test
  void sparkStaysInSparksSideAndTheCommandsJobs() {
    noClasses()
        .that()
        .resideInAPackage(CORE + ".")
        .and(DescribedPredicate.not(COMMANDS_SPARK_JOBS))
        .and()
        .resideOutsideOfPackage(CORE + "cli")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.spark..", "scala..")
        .check(PRODUCT);
  }

  @Test
  void theRuntimeNeedsNoShuffleManager() {
    noClasses()
        .that()
        .resideInAPackage(SPARK_SIDE + ".runtime")
        .should()
        .dependOnClassesThat()
        .haveSimpleNameEndingWith("ShuffleManager")
        .check(PRODUCT);
  }

  @Test
  void readersAndDecodersSeeNothingBelowTheSeam() {
    forbid(SPARK_SIDE + ".read", CORE + "fetch..", CORE + "serve", CORE + "transport..");
    forbid(
        SPARK_SIDE + ".decode",
        CORE + "fetch..",
        CORE + "serve",
        CORE + "local",
        CORE + "protocol",
        CORE + "transport..");
    noClasses()
        .that()
        .resideInAPackage(SPARK_SIDE + ".decode")
        .should()
        .dependOnClassesThat(belongToAnyOf(PeerId.class, BlockPath.class, BlockSource.class))
        .check(PRODUCT);
  }

  @Test
  void theReducerAndTheOwnerMeetOnlyInTheProtocol() {
    forbid(CORE + "fetch..", CORE + "serve", CORE + "local");
  }

  @Test
  void theCoreKnowsNoParticularTransport() {
    for (String core :
        List.of("service", "service.link", "fetch..", "serve", "local", "block", "protocol")) {
      forbid(
          CORE + core,
          CORE + "transport.verbs",
          CORE + "transport.tcp",
          SPI,
          CORE + "nativehelpers",
          "io.netty.channel..");
    }
    forbid(CORE + "transport", CORE + "nativehelpers", "io.netty..");
    forbid(SPI, CORE + "nativehelpers", "io.netty..");
  }

  @Test
  void disniStaysInVerbs() {
    noClasses()
        .that()
        .resideOutsideOfPackages(CORE + "transport.verbs", CORE + "nativehelpers")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("com.ibm.disni..")
        .check(PRODUCT);
  }

  @Test
  void verbsNeedsNoneOfSparksLibraries() {
    forbid(
        CORE + "transport.verbs",
        "com.esotericsoftware..",
        "com.codahale..",
        "io.netty..",
        CORE + "transport.tcp");
  }

  @Test
  void whatTheSimulationRunsStartsNoThreads() {
    noClasses()
        .that()
        .resideInAnyPackage(
            CORE + "service",
            CORE + "fetch..",
            CORE + "serve",
            CORE + "local",
            CORE + "block",
            CORE + "protocol")
        .should()
        .dependOnClassesThat(
            belongToAnyOf(
                Thread.class,
                Threads.class,
                Timer.class,
                Executors.class,
                ForkJoinPool.class,
                ThreadPoolExecutor.class,
                ScheduledThreadPoolExecutor.class))
        .check(PRODUCT);
  }

  @Test
  void theArchitecturePageNamesOnlyClassesThatExist() throws IOException {
    String page = Files.readString(Project.path("docs/dev/architecture.md"));
    String way =
        page.substring(page.indexOf("## The way of a block"), page.indexOf("## The directory"));
    List<String> named =
        Pattern.compile("`([A-Z]\\w+)`").matcher(way).results().map(name -> name.group(1)).toList();
    assertThat(named)
        .hasSizeGreaterThan(10)
        .isSubsetOf(PRODUCT.stream().map(JavaClass::getSimpleName).toList());
  }

  private static String layerOf(JavaClass type) {
    String name = type.getBaseComponentType().getPackageName();
    return name.equals(SPI) ? CORE + "transport" : name;
  }

  private static void forbid(String from, String... to) {
    noClasses()
        .that()
        .resideInAPackage(from)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(to)
        .check(PRODUCT);
  }
}
