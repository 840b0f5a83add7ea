package org.apache.spark.shuffle.rdma.ui;

import static org.apache.spark.shuffle.rdma.ui.Html.tag;

import io.rdmashuffle.util.Counter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.shuffle.rdma.monitor.Advice;
import org.apache.spark.shuffle.rdma.monitor.ApplicationFigures;
import org.apache.spark.shuffle.rdma.monitor.CounterView;
import org.apache.spark.shuffle.rdma.monitor.Summary.FailingPeer;

/** The tab's content: first the verdict and the advice, and then what they rest on. */
final class TabPage {
  private TabPage() {}

  static Html of(ApplicationFigures figures, PageRequest request) {
    return Html.all(
        overview(figures),
        Html.all(figures.notes().stream().map(box("alert-info")::around).toList()),
        advice(Advice.on(figures)),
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
      String ofRemote = " of " + CounterView.size(totals.remoteBytes()) + " remote";
      facts.add(fact("Direct:", totals.directShare() + ofRemote));
      facts.add(fact("By RDMA:", totals.rdmaShare() + ofRemote));
    }
    facts.add(
        fact(
            "Bytes by path:",
            Stream.of("direct", "staged", "fallback", "local")
                .map(path -> path + " " + totals.size("bytes." + path))
                .collect(Collectors.joining(", "))));
    List<String> fallbacks = totals.fallbacksInWords();
    facts.add(
        fact(
            "Fallback blocks by cause:",
            fallbacks.isEmpty() ? "none" : String.join(", ", fallbacks)));
    if (!fallbacks.isEmpty() && !figures.failingPeers().isEmpty()) {
      FailingPeer first = figures.failingPeers().get(0);
      facts.add(fact("For example:", first.peer() + ": " + first.reason()));
    }
    if (!figures.ended() && totals.get(Counter.PINNED_BUDGET) > 0) {
      facts.add(fact("Pinned:", ExecutorTables.pinned(totals)));
    }
    long peak = figures.highest(Counter.OUTPUT_BYTES_PEAK);
    if (peak > 0) {
      facts.add(fact("Most map output on one executor:", CounterView.size(peak)));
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
