# shellcheck shell=bash
# Installs conda-forge's PySpark, a whole distribution of Spark, and exports what selects it.

use_pyspark() {
  local spark=4.1.2 python=3.12 prefix
  prefix=$CACHE_DIR/pyspark-$spark
  export SPARK_HOME=$prefix/lib/python$python/site-packages/pyspark
  export PYSPARK_PYTHON=$prefix/bin/python SPARK_SCALA_VERSION=2.13
  [[ -d $SPARK_HOME ]] && return
  command -v micromamba >/dev/null || die "install micromamba, which fetches PySpark from conda-forge"
  say "fetching PySpark $spark from conda-forge"
  # Not through "cached": a conda prefix cannot be renamed.
  mkdir -p "$CACHE_DIR"
  flock "$prefix.lock" micromamba create --quiet --yes --prefix "$prefix" --override-channels \
    --channel conda-forge "pyspark=$spark" "python=$python" ||
    { rm -rf "$prefix" && die "cannot fetch PySpark"; }
}
