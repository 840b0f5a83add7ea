# shellcheck shell=bash
# Shared by it/demo, it/bench and it/generate.

JOBS_JAR=$PROJECT_DIR/it/target/jobs.jar

jars_are_fresh() {
  local plugin
  plugin=$PROJECT_DIR/plugin/target/rdma-shuffle-$(pom_value version).jar
  [[ -f $JOBS_JAR && -f $plugin ]] &&
    [[ -z $(cd "$PROJECT_DIR" && find pom.xml ./*/pom.xml ./*/src/main -newer "$JOBS_JAR") ]]
}

# Builds the jars if a source has changed, and sets SPARK_HOME unless the caller has.
prepare_jobs() {
  in_guest || jars_are_fresh || build_jars
  SPARK_HOME=${SPARK_HOME:-$("$PROJECT_DIR/it/spark-home")}
  [[ -x $SPARK_HOME/bin/spark-submit ]] ||
    die "SPARK_HOME ($SPARK_HOME) has no bin/spark-submit; correct it or unset it"
  SPARK_HOME=$(realpath "$SPARK_HOME")
  export SPARK_HOME
}
