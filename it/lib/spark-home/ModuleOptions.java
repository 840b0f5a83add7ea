import org.apache.spark.launcher.JavaModuleOptions;

/** Prints the JVM options that this Spark version needs. */
final class ModuleOptions {
  public static void main(String[] args) {
    System.out.println(JavaModuleOptions.defaultModuleOptions());
  }
}
