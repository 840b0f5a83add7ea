package io.rdmashuffle.it.rdma;

import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** Several threads that run checked jobs, one after another, until it is closed. */
final class SoakLoad implements AutoCloseable {
  static final long PIN_BUDGET = 2 << 20;

  /** Many small blocks, some middling ones, and outputs beyond the pin budget, which are staged. */
  static final List<Blobs> SHAPES =
      List.of(new Blobs(6, 12, 2, 200), new Blobs(4, 3, 8, 8 << 10), new Blobs(2, 3, 16, 48 << 10));

  private static final int JOBS_AT_ONCE = 3;

  private final AtomicInteger finished = new AtomicInteger();
  private final List<CompletableFuture<Void>> threads;
  private volatile boolean closed;

  SoakLoad(JavaSparkContext context, Random seeds) {
    threads =
        IntStream.range(0, JOBS_AT_ONCE)
            .mapToObj(thread -> new Random(seeds.nextLong()))
            .map(
                random ->
                    CompletableFuture.runAsync(
                        () -> runJobs(context, random), work -> new Thread(work).start()))
            .toList();
  }

  /** How many jobs have given the right answer. Throws if one has failed or given another. */
  int finished() {
    threads.stream().filter(CompletableFuture::isDone).forEach(CompletableFuture::join);
    return finished.get();
  }

  @Override
  public void close() {
    closed = true;
    threads.forEach(CompletableFuture::join);
  }

  private void runJobs(JavaSparkContext context, Random random) {
    while (!closed) {
      Blobs blobs = SHAPES.get(random.nextInt(SHAPES.size()));
      JavaPairRDD<Integer, byte[]> shuffled = blobs.shuffle(context);
      // A second reading meets what the first left in caches, perhaps with a fault in between.
      for (int readings = 1 + random.nextInt(2); readings > 0; readings--) {
        blobs.assertComplete(
            shuffled.mapPartitions(part -> blobs.check(part).iterator()).collect());
        finished.incrementAndGet();
      }
      shuffled.rdd().cleanShuffleDependencies(false);
    }
  }
}
