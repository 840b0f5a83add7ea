package org.apache.spark.shuffle.rdma.combine;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.ToIntBiFunction;
import org.apache.spark.Aggregator;
import org.apache.spark.shuffle.rdma.sort.SortedRuns;
import scala.Product2;
import scala.Tuple2;
import scala.runtime.BoxesRunTime;

/** Combines a map task's records, and gives them partition by partition. For one thread. */
public final class MapSideCombiner {
  private final Aggregator<Object, Object, Object> functions;
  private final List<Iterator<Tuple2<?, ?>>> runs;

  /** For each run, how many of its records each partition has. */
  private final List<int[]> counts = new ArrayList<>();

  /**
   * Takes all the records.
   *
   * @param storage which the caller closes
   * @param partitioner gives the partition of a key and its value
   */
  public MapSideCombiner(
      SortedRuns storage,
      Aggregator<Object, Object, Object> functions,
      ToIntBiFunction<Object, Object> partitioner,
      int partitions,
      scala.collection.Iterator<Product2<Object, Object>> records) {
    this.functions = functions;
    this.runs =
        storage.of(
            records, () -> new MapSideTable(functions, partitioner, partitions, counts::add));
  }

  /** Ask before any record is read. */
  public boolean isEmpty() {
    return !runs.get(0).hasNext();
  }

  public boolean has(int partition) {
    for (int[] ofRun : counts) {
      if (ofRun[partition] > 0) {
        return true;
      }
    }
    return false;
  }

  /** Call in order for each partition that it {@link #has}, and read each to its end. */
  public Iterator<Tuple2<?, ?>> recordsOf(int partition) {
    List<Iterator<Tuple2<?, ?>>> parts = new ArrayList<>();
    for (int run = 0; run < runs.size(); run++) {
      parts.add(new Part(runs.get(run), counts.get(run)[partition]));
    }
    return MergedKeys.of(parts, BoxesRunTime::equals, functions.mergeCombiners());
  }

  /** The next so many records of a run. */
  private static final class Part implements Iterator<Tuple2<?, ?>> {
    private final Iterator<Tuple2<?, ?>> run;
    private int left;

    Part(Iterator<Tuple2<?, ?>> run, int count) {
      this.run = run;
      this.left = count;
    }

    @Override
    public boolean hasNext() {
      return left > 0;
    }

    @Override
    public Tuple2<?, ?> next() {
      if (left == 0) {
        throw new NoSuchElementException();
      }
      left--;
      return run.next();
    }
  }
}
