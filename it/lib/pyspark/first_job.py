"""A job that knows nothing of the plugin. It leaves the tab in tab.html. See pyspark-on-rdma."""

import random
import time
import urllib.request
import zlib
from pathlib import Path

from pyspark import SparkContext

ROWS, KEYS = 4000, 50


def row(number):
    return number % KEYS, random.Random(number).randbytes(4096)


def wait_for(what, condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)


def tab_shows_both_peers():
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = direct.open(spark.uiWebUrl + "/rdma/", timeout=300).read()
    Path("tab.html").write_bytes(page)
    return page.count(b"<td>verbs</td>") == 2


with SparkContext(appName="PySpark groupByKey") as spark:
    wait_for("executors", lambda: len(spark._jsc.sc().statusTracker().getExecutorInfos()) == 3)
    groups = spark.range(ROWS, numSlices=4).map(row).groupByKey(4)
    sums = groups.mapValues(lambda values: sum(map(zlib.crc32, values))).collectAsMap()
    expected = {k: sum(zlib.crc32(row(n)[1]) for n in range(k, ROWS, KEYS)) for k in range(KEYS)}
    assert sums == expected, "the shuffle changed the data"
    time.sleep(4)  # One more report from each executor.
    wait_for("the tab", tab_shows_both_peers)
