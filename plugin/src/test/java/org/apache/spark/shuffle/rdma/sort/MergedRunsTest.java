package org.apache.spark.shuffle.rdma.sort;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

class MergedRunsTest {
  private static final Comparator<Object> KEYS = Comparator.comparingInt(key -> (Integer) key);
  private static final Comparator<Tuple2<?, ?>> BY_KEY = Comparator.comparing(Tuple2::_1, KEYS);

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 5, 8, 13, 100})
  void givesWhatAStableSortOfAllRunsGives(int count) {
    for (int seed = 0; seed < 50; seed++) {
      Random random = new Random(seed);
      List<Tuple2<?, ?>> all = new ArrayList<>();
      List<Iterator<Tuple2<?, ?>>> runs = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        List<Tuple2<?, ?>> run = new ArrayList<>();
        random
            .ints(random.nextInt(8), 0, 10)
            .sorted()
            .forEach(key -> run.add(new Tuple2<>(key, all.size() + run.size())));
        all.addAll(run);
        runs.add(run.iterator());
      }
      all.sort(BY_KEY);

      assertThat(new MergedRuns(runs, KEYS)).toIterable().containsExactlyElementsOf(all);
    }
  }
}
