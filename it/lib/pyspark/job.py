"""Holds PySpark on a cluster with the plugin to stock Spark's answers. See it/checks/full/pyspark."""

import hashlib

from pyspark.sql import SparkSession
from pyspark.sql.functions import udf


def answers(spark):
    """An RDD shuffle of pickles, and a SQL shuffle whose rows feed a Python worker."""
    digests = (
        spark.sparkContext.range(20000, numSlices=6)
        .map(lambda n: (n % 997, hashlib.sha256(str(n).encode()).hexdigest()))
        .groupByKey(5)
        .mapValues(sorted)
        .sortByKey(numPartitions=3)
    )
    square = udf(lambda n: n * n % 1009, "long")
    rows = spark.range(0, 20000, 1, 6).repartition(5, "id")
    counts = rows.select(square("id").alias("square")).groupBy("square").count()
    first_rows = rows.select(square("id")).take(3)  # Ends a task while its reader is open.
    return digests.collect(), sorted(counts.collect()), len(first_rows)


with SparkSession.builder.master("local[2]").config(
    "spark.shuffle.manager", "sort"
).getOrCreate() as stock:
    expected = answers(stock)

with SparkSession.builder.master("local-cluster[2,1,1024]").config(
    map={
        "spark.shuffle.manager": "org.apache.spark.shuffle.rdma.RdmaShuffleManager",
        "spark.shuffle.rdma.transports": "tcp",
        "spark.shuffle.rdma.fallback.enabled": "false",
        "spark.locality.wait": "0",
    }
).getOrCreate() as cluster:
    executors = cluster._jvm.io.rdmashuffle.it.jobs.Executors
    getattr(executors, "await")(cluster._jsc, 2)
    assert answers(cluster) == expected, "the answers differ from stock Spark's"
    counters = dict(executors.counters(cluster._jsc))

assert counters["bytes.tcp"] == counters["bytes.direct"] > 0, counters
for name in "bytes.staged", "bytes.fallback", "unexpectedErrors":
    assert counters[name] == 0, counters
print(f"PySpark gave stock Spark's answers, with {counters['bytes.direct']} direct bytes over tcp")
