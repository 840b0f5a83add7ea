package org.apache.spark.shuffle.rdma.sort;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import scala.Tuple2;

class PrefixSortTest {
  private static final int COUNT = 20_000;

  /** {@code guessed} says whether the ordering is one that prefixes should get right. */
  record Case(
      String name, boolean guessed, Function<Random, Object> key, Comparator<Object> ordering) {
    @SuppressWarnings("unchecked")
    static <T> Case of(
        String name, boolean guessed, Function<Random, T> key, Comparator<T> ordering) {
      return new Case(name, guessed, key::apply, (Comparator<Object>) ordering);
    }

    @Override
    public String toString() {
      return name;
    }
  }

  static final List<Case> CASES =
      List.of(
          Case.of("unsigned bytes", true, random -> bytes(random, 10), Arrays::compareUnsigned),
          Case.of(
              "signed bytes", true, random -> bytes(random, 10), (a, b) -> Arrays.compare(a, b)),
          Case.of(
              "short bytes",
              true,
              random -> bytes(random, random.nextInt(12)),
              Arrays::compareUnsigned),
          Case.of(
              "bytes with a shared start",
              true,
              random -> ("shared by all keys" + random.nextInt()).getBytes(UTF_8),
              Arrays::compareUnsigned),
          Case.of(
              "strings",
              true,
              random -> "https://example.org/" + text(random, 'a', 26),
              Comparator.<String>naturalOrder()),
          Case.of(
              "wide strings",
              true,
              random -> text(random, 0x4e00, 5000),
              Comparator.<String>naturalOrder()),
          Case.of(
              "strings of both widths",
              false,
              random -> text(random, 0xf0, 32),
              Comparator.<String>naturalOrder()),
          Case.of("longs", true, Random::nextLong, Comparator.<Long>naturalOrder()),
          Case.of(
              "small ints, descending",
              true,
              random -> random.nextInt(2000) - 1000,
              Comparator.<Integer>reverseOrder()),
          Case.of("doubles", true, Random::nextGaussian, Comparator.<Double>naturalOrder()),
          Case.of(
              "odd doubles",
              false,
              random ->
                  List.of(0.0, -0.0, Double.NaN, -1 / 0.0, 1e-320, 1.0).get(random.nextInt(6)),
              Comparator.<Double>naturalOrder()),
          Case.of(
              "pairs",
              true,
              random -> new Tuple2<>(random.nextLong(), random.nextInt()),
              Comparator.<Tuple2<Long, Integer>, Long>comparing(Tuple2::_1)
                  .thenComparing(Tuple2::_2)),
          Case.of(
              "any letter case",
              false,
              random -> text(random, random.nextBoolean() ? 'a' : 'A', 2),
              String.CASE_INSENSITIVE_ORDER),
          Case.of(
              "one rare capital",
              false,
              random -> text(random, random.nextInt(5000) == 0 ? 'A' : 'a', 26),
              String.CASE_INSENSITIVE_ORDER),
          Case.of(
              "keys that are equal in tens",
              false,
              random -> random.nextInt(100_000),
              Comparator.<Integer>comparingInt(key -> key / 10)),
          Case.of(
              "by the last digits",
              false,
              random -> random.nextInt(100_000),
              Comparator.<Integer>comparingInt(key -> key % 100)),
          Case.of(
              "some nulls, last",
              false,
              random -> random.nextInt(3000) == 0 ? null : random.nextLong(),
              Comparator.nullsLast(Comparator.<Long>naturalOrder())),
          Case.of(
              "mixed types",
              false,
              random -> random.nextBoolean() ? (Object) random.nextInt() : text(random, '0', 10),
              Comparator.comparing(Object::toString)),
          Case.of("all equal", false, random -> 5L, Comparator.<Long>naturalOrder()));

  @ParameterizedTest
  @FieldSource("CASES")
  void givesTheOrderOfAStableSortAndAWrongGuessCostsLittle(Case sort) {
    for (int count : new int[] {0, 1, 63, 64, 65, 1024, COUNT}) {
      Random random = new Random(count);
      Tuple2<?, ?>[] records = new Tuple2<?, ?>[count];
      IntStream.range(0, count).forEach(i -> records[i] = new Tuple2<>(sort.key.apply(random), i));
      long[] comparisons = {0};
      Comparator<Object> counting =
          (left, right) -> {
            comparisons[0]++;
            return sort.ordering.compare(left, right);
          };
      Tuple2<?, ?>[] expected = Arrays.copyOf(records, count);
      Arrays.sort(expected, (left, right) -> counting.compare(left._1(), right._1()));
      long plain = comparisons[0];
      comparisons[0] = 0;

      SortBuffer buffer = new SortBuffer(counting);
      IntStream.range(0, count).forEach(i -> buffer.add(records[i]._1(), records[i]._2()));
      List<Object> order = new ArrayList<>();
      buffer.sorted().forEachRemaining(record -> order.add(record._2()));

      assertThat(
              Arrays.mismatch(order.toArray(), Arrays.stream(expected).map(Tuple2::_2).toArray()))
          .as("the first wrong place of " + count)
          .isEqualTo(-1);
      if (count == COUNT) {
        assertThat(comparisons[0])
            .isLessThan(sort.guessed ? count * 11L / 10 : plain + count * 11L / 10);
      }
    }
  }

  private static byte[] bytes(Random random, int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  private static String text(Random random, int firstLetter, int letters) {
    return random
        .ints(random.nextInt(12), firstLetter, firstLetter + letters)
        .mapToObj(Character::toString)
        .collect(Collectors.joining());
  }
}
