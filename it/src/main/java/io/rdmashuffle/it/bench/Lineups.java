package io.rdmashuffle.it.bench;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Decides which comparisons share their applications, and which take turns. */
final class Lineups {
  private Lineups() {}

  /**
   * Groups that each get new applications. Every side of a group runs every job of it, so none is
   * warmed by a job that another has not seen.
   */
  static List<List<Comparison>> of(List<Comparison> comparisons) {
    List<List<Comparison>> families =
        groups(comparisons, comparison -> List.of(stockSide(comparison), comparison.conditions()))
            .stream()
            .flatMap(sameConditions -> families(sameConditions).stream())
            .toList();
    return groups(families, family -> List.of(variants(family), family.get(0).conditions()))
        .stream()
        .map(sameSides -> sameSides.stream().flatMap(List::stream).toList())
        .toList();
  }

  /** The comparisons of one family take turns, and share the runs of equal trials. */
  static Collection<List<Comparison>> families(List<Comparison> comparisons) {
    return groups(comparisons, comparison -> comparison.ours().family());
  }

  static Set<Variant> variants(List<Comparison> comparisons) {
    return comparisons.stream()
        .flatMap(comparison -> comparison.trials().stream())
        .map(Trial::variant)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** By the side compared with, so that a free choice of variants stays together. */
  private static Variant stockSide(Comparison comparison) {
    List<Trial> others = comparison.others();
    return (others.isEmpty() ? comparison.ours() : others.get(0)).variant().stock();
  }

  private static <T, K> Collection<List<T>> groups(List<T> items, Function<T, K> key) {
    return items.stream()
        .collect(Collectors.groupingBy(key, LinkedHashMap::new, Collectors.toList()))
        .values();
  }
}
