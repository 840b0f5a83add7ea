"""Times a PySpark aggregation on two applications that take turns. See it/bench pyspark."""

import argparse
import functools
import multiprocessing
import operator
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

from pyspark import SparkConf, SparkContext

ROWS = 6_000_000
TASKS = 16
LEAST_SECONDS = 5
MAX_PASSES = 8
SETTLE_SECONDS = 1
SIDES = {
    "stock": {"spark.shuffle.sort.bypassMergeThreshold": "0"},
    "tcp": {
        "spark.shuffle.manager": "org.apache.spark.shuffle.rdma.RdmaShuffleManager",
        "spark.shuffle.rdma.transports": "tcp",
        "spark.shuffle.rdma.fallback.enabled": "false",
    },
}


@functools.cache
def application(side, class_path):
    """The one Spark of this process, and the listener that sums its stages."""
    settings = {
        "spark.driver.extraClassPath": class_path,
        "spark.executor.extraClassPath": class_path,
        "spark.log.level": "WARN",
        "spark.task.maxFailures": "1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    } | SIDES[side]
    conf = SparkConf().setAll(list(settings.items()))
    context = SparkContext("local-cluster[2,1,1024]", f"bench-{side}", conf=conf)
    jobs = context._jvm.io.rdmashuffle.it.jobs
    getattr(jobs.Executors, "await")(context._jsc, 2)
    return context, jobs.StageTotals.attachTo(context._jsc.sc())


def run(side, class_path, rows):
    """In a side's process: the answer, the seconds, and the seconds of the executors' whole CPU."""
    context, totals = application(side, class_path)
    keys = max(1, rows // 4)
    executors = context._jvm.io.rdmashuffle.it.jobs.Executors
    cpu_before = executors.cpuNanos(context._jsc)
    totals.take()
    start = time.monotonic()
    answer = (
        context.range(rows, numSlices=TASKS)
        .map(lambda n: (n * 2654435761 % keys, n))
        .reduceByKey(operator.add, TASKS)
        .map(hash)
        .sum()
    )
    seconds = time.monotonic() - start
    reading = totals.take()
    cpu = (executors.cpuNanos(context._jsc) - cpu_before) / 1e9
    counters = dict(executors.counters(context._jsc))
    moved = reading.remoteBytes() if side == "stock" else counters.get("bytes.tcp", 0)
    if moved == 0:
        raise RuntimeError(f"{side} moved its bytes by the wrong path: {counters}")
    return answer, seconds, cpu


def stop(side, class_path):
    application(side, class_path)[0].stop()


def take_round(processes, order, options, least_seconds):
    """Each side's mean seconds and CPU, over as many passes as stock Spark needs to take long."""
    runs = {side: [] for side in SIDES}
    rows = max(TASKS * TASKS, round(ROWS * options.size))
    for _ in range(MAX_PASSES):
        answers = set()
        for side in order:
            time.sleep(SETTLE_SECONDS)  # The other side goes on compiling after its turn.
            answer, *figures = processes[side].submit(run, side, options.class_path, rows).result()
            answers.add(answer)
            runs[side].append(figures)
        if len(answers) > 1:
            raise SystemExit("the answer differs from stock Spark's")
        order.reverse()
        if sum(seconds for seconds, _ in runs["stock"]) >= least_seconds:
            break
    return {side: [statistics.mean(figure) for figure in zip(*runs[side])] for side in SIDES}


def spread(middle, values):
    return f"{middle:.3g} ({min(values):.3g}-{max(values):.3g})"


def report(rounds):
    print("| Measure | Ours, s | Stock, no bypass | Result |\n|---|---|---|---|")
    for index, measure in enumerate(["job", "whole CPU"]):
        ours, stock = ([figures[side][index] for figures in rounds] for side in ("tcp", "stock"))
        our_median, stock_median = statistics.median(ours), statistics.median(stock)
        result = spread(stock_median / our_median, [s / o for s, o in zip(stock, ours)])
        print(f"| {measure} | {spread(our_median, ours)} | {spread(stock_median, stock)} | {result} |")
    print("Figures are medians (least-greatest). A result says how many times faster we are.")


def main():
    parser = argparse.ArgumentParser(prog="it/bench pyspark")
    parser.add_argument("class_path", help=argparse.SUPPRESS)
    parser.add_argument("--size", type=float, default=1)
    parser.add_argument("--pairs", type=int, default=4)
    parser.add_argument("--warm-ups", type=int, default=1)
    options = parser.parse_args()
    if not (options.size > 0 and options.pairs > 0 and options.warm_ups >= 0):
        parser.error("--size and --pairs must be above zero, and --warm-ups at least 0")

    # A Python process can hold only one Spark.
    spawn = multiprocessing.get_context("spawn")
    least = LEAST_SECONDS * min(1, options.size)
    with ProcessPoolExecutor(1, spawn) as stock, ProcessPoolExecutor(1, spawn) as tcp:
        processes, order = {"stock": stock, "tcp": tcp}, list(SIDES)
        for _ in range(options.warm_ups):
            take_round(processes, order, options, 2 * least)
        report([take_round(processes, order, options, least) for _ in range(options.pairs)])
        for side, process in processes.items():
            process.submit(stop, side, options.class_path).result()


if __name__ == "__main__":
    main()
