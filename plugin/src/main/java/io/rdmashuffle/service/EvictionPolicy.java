package io.rdmashuffle.service;

import io.rdmashuffle.serve.Charge;
import io.rdmashuffle.service.KnownShuffle.Use;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * Decides who gives way when a budget is full.
 *
 * <p>An idle shuffle gives way to any other, and one that awaits its readers to one that is being
 * read. Between equals, an application takes from another only as long as that one is left with as
 * much. Users count alike, so that none gains by starting more applications.
 */
final class EvictionPolicy {
  private EvictionPolicy() {}

  /** What each shuffle is to give up. Empty unless that frees all that is needed. */
  static Map<Holding, Long> choose(
      List<Holding> holdings,
      ServedApplication claimant,
      int shuffleId,
      boolean beingRead,
      Charge lacking) {
    long needed = lacking.amountOf(lacking);
    Map<ServedApplication, Long> held = new HashMap<>(Map.of(claimant, needed));
    holdings.forEach(each -> held.merge(each.application(), each.amount(), Long::sum));
    Map<Integer, Long> applicationsOfUser =
        held.keySet().stream()
            .collect(Collectors.groupingBy(each -> each.key.user(), Collectors.counting()));
    ToLongFunction<ServedApplication> weight =
        each -> applicationsOfUser.getOrDefault(each.key.user(), 1L);
    ToLongFunction<ServedApplication> load =
        each -> held.getOrDefault(each, 0L) * weight.applyAsLong(each);
    long claimantsLoad = load.applyAsLong(claimant);
    Use rank = beingRead ? Use.BEING_READ : Use.AWAITS_READERS;

    List<Holding> inOrder =
        holdings.stream()
            .filter(each -> each.application() != claimant || each.shuffleId() != shuffleId)
            .sorted(
                Comparator.comparing(Holding::use)
                    .thenComparingLong(each -> -load.applyAsLong(each.application()))
                    .thenComparingLong(Holding::lastUseNanos))
            .toList();
    Map<Holding, Long> chosen = new LinkedHashMap<>();
    long left = needed;
    for (Holding each : inOrder) {
      ServedApplication holder = each.application();
      long excess =
          holder == claimant
              ? 0
              : (load.applyAsLong(holder) - claimantsLoad) / weight.applyAsLong(holder);
      // A shuffle can give up its part of the directory only as a whole.
      excess = lacking.directoryBytes() > 0 && each.amount() > excess ? 0 : excess;
      long allowed = each.use().compareTo(rank) < 0 ? left : each.use() == rank ? excess : 0;
      long taken = Math.min(Math.min(left, allowed), each.amount());
      if (taken > 0) {
        chosen.put(each, taken);
        held.merge(holder, -taken, Long::sum);
        left -= taken;
      }
    }
    return left == 0 ? chosen : Map.of();
  }
}
