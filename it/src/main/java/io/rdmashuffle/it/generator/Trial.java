package io.rdmashuffle.it.generator;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Runs one job on both sides, and says how the plugin did worse. */
final class Trial {
  /** Costs are noisy, and near a limit so is success, so a doubtful job runs so often. */
  private static final int RUNS = 3;

  /** Why the plugin did worse, if it did. Nothing is compared if stock Spark fails the job too. */
  record Verdict(boolean stockFailed, List<String> findings, String summary) {}

  private final List<Outcome> stock = new ArrayList<>();
  private final List<Outcome> ours = new ArrayList<>();

  private Trial() {}

  /** {@code restart} gives both sides new JVMs, since a failure can leave anything behind. */
  static Verdict of(
      Job job, Function<Job, Outcome> onStock, Function<Job, Outcome> onPlugin, Runnable restart) {
    Verdict verdict = compare(job, onStock, onPlugin, restart);
    List<String> findings = verdict.findings();
    if (findings.size() == 1 && findings.get(0).startsWith(Cost.PEAK_RESIDENT_BYTES.name())) {
      // Either side can hold what an earlier job freed for seconds, and so through all three runs.
      restart.run();
      return compare(job, onStock, onPlugin, restart);
    }
    return verdict;
  }

  private static Verdict compare(
      Job job, Function<Job, Outcome> onStock, Function<Job, Outcome> onPlugin, Runnable restart) {
    Trial trial = new Trial();
    while (true) {
      CompletableFuture<Outcome> theirs =
          CompletableFuture.supplyAsync(() -> onStock.apply(job), task -> new Thread(task).start());
      Outcome mine = onPlugin.apply(job);
      trial.ours.add(mine);
      trial.stock.add(theirs.join());
      if (!mine.passed() || !theirs.join().passed()) {
        restart.run();
      }
      List<String> wrong = trial.wrongResults();
      if (!wrong.isEmpty() || !theirs.join().passed()) {
        return new Verdict(wrong.isEmpty(), wrong, theirs.join().text());
      }
      List<String> doubts = trial.failuresAndCosts();
      if (doubts.isEmpty() || trial.ours.size() == RUNS) {
        long remote = mine.counters().getOrDefault(Outcome.REMOTE_BYTES, 0L);
        long fromService = mine.counters().getOrDefault(Outcome.SERVICE_BYTES, 0L);
        return new Verdict(
            false,
            doubts,
            "%s, %,d remote bytes%s"
                .formatted(
                    mine.text(),
                    remote,
                    fromService > 0 ? ", %,d from the host service".formatted(fromService) : ""));
      }
    }
  }

  /** One of these is enough, whatever another run would show. */
  private List<String> wrongResults() {
    Outcome theirs = stock.get(stock.size() - 1);
    Outcome mine = ours.get(ours.size() - 1);
    List<String> findings = new ArrayList<>();
    if (theirs.passed() && mine.passed() && !theirs.text().equals(mine.text())) {
      findings.add(
          "the answer is %s, and stock Spark's is %s".formatted(mine.text(), theirs.text()));
    }
    for (String counter : List.of("unexpectedErrors", "fallbacks.noTransport")) {
      if (mine.counters().getOrDefault(counter, 0L) > 0) {
        findings.add("the counter " + counter + " is not zero");
      }
    }
    return findings;
  }

  /** A failure counts if it came once. A cost counts if our best is beyond stock's worst. */
  private List<String> failuresAndCosts() {
    List<Outcome> failed = ours.stream().filter(outcome -> !outcome.passed()).toList();
    if (!failed.isEmpty()) {
      return List.of(
          "it failed %d of %d times: %s"
              .formatted(failed.size(), ours.size(), failed.get(0).text()));
    }
    List<String> findings = new ArrayList<>();
    for (Cost cost : Cost.values()) {
      long theirs = stock.stream().mapToLong(outcome -> outcome.cost(cost)).max().orElseThrow();
      long mine = ours.stream().mapToLong(outcome -> outcome.cost(cost)).min().orElseThrow();
      if (mine > cost.allowed(theirs, ours.get(0).counters())) {
        findings.add("%s is %,d, and stock Spark's is %,d".formatted(cost, mine, theirs));
      }
    }
    return findings;
  }
}
