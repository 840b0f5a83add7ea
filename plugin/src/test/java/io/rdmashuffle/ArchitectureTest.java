package io.rdmashuffle;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.rdmashuffle.transport.spi.Threads;
import java.util.Timer;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import org.junit.jupiter.api.Test;

/** The package rules of docs/architecture.md. */
class ArchitectureTest {
  private static final String DOCTOR = "io.rdmashuffle.doctor..";
  private static final String SPARK_SIDE = "org.apache.spark.shuffle.rdma..";
  private static final String FETCH = "io.rdmashuffle.fetch..";
  private static final String SERVE = "io.rdmashuffle.serve..";
  private static final String PROTOCOL = "io.rdmashuffle.protocol..";
  private static final String TRANSPORT = "io.rdmashuffle.transport..";
  private static final String VERBS = "io.rdmashuffle.transport.verbs..";
  private static final String TCP = "io.rdmashuffle.transport.tcp..";
  private static final String NATIVE_HELPERS = "io.rdmashuffle.nativehelpers..";

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.rdmashuffle", "org.apache.spark.shuffle.rdma")
          .that(
              resideInAnyPackage(
                  DOCTOR, SPARK_SIDE, FETCH, SERVE, PROTOCOL, TRANSPORT, NATIVE_HELPERS));

  @Test
  void importsPointDownAndFetchAndServeMeetOnlyInProtocol() {
    forbid(SPARK_SIDE, DOCTOR);
    forbid(FETCH, DOCTOR, SPARK_SIDE, SERVE);
    forbid(SERVE, DOCTOR, SPARK_SIDE, FETCH);
    forbid(PROTOCOL, DOCTOR, SPARK_SIDE, FETCH, SERVE);
    forbid(TRANSPORT, DOCTOR, SPARK_SIDE, FETCH, SERVE, PROTOCOL);
    forbid(NATIVE_HELPERS, DOCTOR, SPARK_SIDE, FETCH, SERVE, PROTOCOL, TRANSPORT);
  }

  @Test
  void theCoreKnowsNoParticularTransport() {
    for (String core :
        new String[] {
          FETCH, SERVE, PROTOCOL, "io.rdmashuffle.transport", "io.rdmashuffle.transport.spi"
        }) {
      forbid(core, VERBS, TCP, NATIVE_HELPERS, "io.netty..");
    }
  }

  @Test
  void sparkAndScalaStayInSparksSideAndTheDoctor() {
    noClasses()
        .that()
        .resideOutsideOfPackages(SPARK_SIDE, DOCTOR)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.spark..", "scala..")
        .check(PRODUCT);
  }

  @Test
  void disniStaysInVerbs() {
    noClasses()
        .that()
        .resideOutsideOfPackages(VERBS, NATIVE_HELPERS)
        .should()
        .dependOnClassesThat()
        .resideInAPackage("com.ibm.disni..")
        .check(PRODUCT);
  }

  @Test
  void verbsUsesNeitherKryoNorNetty() {
    forbid(VERBS, "com.esotericsoftware..", "io.netty..", TCP);
  }

  @Test
  void fetchAndServeStartNoThreads() {
    noClasses()
        .that()
        .resideInAnyPackage(FETCH, SERVE, PROTOCOL)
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
