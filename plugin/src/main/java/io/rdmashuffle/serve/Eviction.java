package io.rdmashuffle.serve;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/**
 * What one shuffle gives up to make room. Its listing is cheap and spares each reader a request, so
 * that goes only when the directory's own bytes or regions are needed.
 *
 * @param wanted what was still lacking when this shuffle's turn came
 * @param whole whether its listing goes too
 */
record Eviction(ShuffleDirectory shuffle, Charge wanted, boolean whole) {
  /** Takes from the candidates in their order. Empty unless that frees all that is lacking. */
  static List<Eviction> toFree(Charge lacking, List<ShuffleDirectory> candidates) {
    List<Eviction> evictions = new ArrayList<>();
    Charge left = lacking;
    for (ShuffleDirectory candidate : candidates) {
      Charge after = left.beyond(candidate.filesCharge());
      boolean whole = after.directoryBytes() > 0 || after.regions() > 0;
      after = whole ? after.beyond(candidate.tilesCharge()) : after;
      if (!after.equals(left)) {
        evictions.add(new Eviction(candidate, left, whole));
        left = after;
      }
    }
    return left.isNothing() ? evictions : List.of();
  }

  /** Those that lose their regions, oldest first, until they free this much of what is wanted. */
  List<ListedOutput> outputs(long enough) {
    List<ListedOutput> outputs = new ArrayList<>();
    long freed = 0;
    for (Iterator<ListedOutput> each = shuffle.registeredOutputs().iterator();
        each.hasNext() && freed < enough; ) {
      ListedOutput output = each.next();
      if (takesRegionsOf(output)) {
        outputs.add(output);
        freed +=
            output.regions.stream().mapToLong(region -> region.charge().amountOf(wanted)).sum();
      }
    }
    return outputs;
  }

  private boolean takesRegionsOf(ListedOutput output) {
    return (output.isPinned() && (wanted.pinnedBytes() > 0 || wanted.regions() > 0))
        || (output.isPaged() && (wanted.pagedBytes() > 0 || wanted.regions() > 0));
  }

  /** Whether paging its outputs would take nothing that is wanted. */
  boolean allowsPaging() {
    return wanted.pagedBytes() == 0 && wanted.regions() == 0;
  }
}
