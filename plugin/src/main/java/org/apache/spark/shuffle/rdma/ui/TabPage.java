package org.apache.spark.shuffle.rdma.ui;

import static org.apache.spark.shuffle.rdma.ui.Html.tag;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterView;
import io.rdmashuffle.util.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.advice.Advice;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.FailingPeer;

/** The tab's content: first the verdict and the advice, and then what they rest on. */
final class TabPage {
  private TabPage() {}

  static Html of(SparkConf application, ApplicationFigures figures, PageRequest request) {
    return Html.all(
        overview(figures),
        Html.all(figures.notes().stream().map(box("alert-info")::around).toList()),
        advice(Advice.on(application, figures)),
        TimelineChart.of(figures.timeline()),
        StageTable.of(figures, request),
        ExecutorTables.of(figures),
        tag("p").around(Html.link(request.base() + "/rdma/json/", "These figures as JSON")));
  }

  private static Html overview(ApplicationFigures figures) {
    CounterView totals = figures.view();
    List<Html> facts = new ArrayList<>();
    if (totals.remoteBytes() == 0) {
      facts.add(fact("Direct:", "no remote shuffle bytes" + (figures.ended() ? "" : " yet")));
    } else {
      String ofRemote = " of " + Units.size(totals.remoteBytes()) + " remote";
      facts.add(fact("Direct:", totals.shareOfRemote(Counter.BYTES_DIRECT) + ofRemote));
      facts.add(fact("By RDMA:", totals.shareOfRemote(Counter.BYTES_VERBS) + ofRemote));
    }
    facts.add(
        fact(
            "Bytes by path:",
            BlockPath.REPORTED.stream()
                .map(path -> path + " " + totals.size(path.bytes))
                .collect(Collectors.joining(", "))));
    if (totals.get(Counter.BYTES_SERVICE) + totals.get(Counter.OUTPUTS_TOLD) > 0) {
      facts.add(
          fact(
              "From host services:",
              "%s, which is %s of remote"
                  .formatted(
                      totals.size(Counter.BYTES_SERVICE),
                      totals.shareOfRemote(Counter.BYTES_SERVICE))));
    }
    if (totals.unseenBytes() > 0) {
      facts.add(
          fact(
              "Not seen:",
              "Spark counted %s more than the executors reported. One was killed before its report, or a reader has a transfer of its own"
                  .formatted(Units.size(totals.unseenBytes()))));
    }
    List<String> fallbacks = totals.inWords(CounterView.FALLBACKS);
    facts.add(
        fact(
            "Fallback blocks by cause:",
            fallbacks.isEmpty() ? "none" : String.join(", ", fallbacks)));
    if (!fallbacks.isEmpty() && !figures.failingPeers().isEmpty()) {
      FailingPeer first = figures.failingPeers().get(0);
      facts.add(fact("For example:", first.peer() + ": " + first.reason()));
    }
    if (!totals.sparkWriterInWords().isEmpty()) {
      facts.add(fact("Writer:", totals.sparkWriterInWords()));
    }
    if (!figures.ended() && totals.get(Counter.PINNED_BUDGET) > 0) {
      facts.add(fact("Pinned:", ExecutorTables.pinned(totals)));
    }
    long peak = figures.highest(Counter.OUTPUT_BYTES_PEAK);
    if (peak > 0) {
      facts.add(fact("Most map output on one executor:", Units.size(peak)));
    }
    return tag("ul").with("class", "list-unstyled").around(facts);
  }

  private static Html fact(String label, String text) {
    return tag("li").around(tag("strong").around(label), tag("span").around(" " + text));
  }

  private static Html advice(List<Advice> all) {
    return all.isEmpty()
        ? Html.NONE
        : Html.all(
            tag("h4").around("What to change"),
            Html.all(all.stream().map(TabPage::piece).toList()));
  }

  /** Its settings stand apart as well, ready to paste. */
  private static Html piece(Advice advice) {
    Html.Tag code = tag("code").with("style", "color: inherit; font-weight: bold");
    return box("alert-warning")
        .around(
            Html.text(advice.text()),
            Html.all(
                advice.settings().entrySet().stream()
                    .map(setting -> "--conf " + setting.getKey() + "=" + setting.getValue())
                    .map(option -> tag("div").around(code.around(option)))
                    .toList()));
  }

  private static Html.Tag box(String kind) {
    return tag("div")
        .with("class", "alert " + kind)
        .with("style", "padding: .5em .75em; margin-bottom: .75em");
  }
}
