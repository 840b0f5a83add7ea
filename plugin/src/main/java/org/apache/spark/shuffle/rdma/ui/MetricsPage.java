package org.apache.spark.shuffle.rdma.ui;

import static io.rdmashuffle.counters.PrometheusText.label;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.PrometheusText;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;

/**
 * The driver's totals for Prometheus. Spark's own servlet puts the application's id into each name,
 * so no rule could match the series of a whole fleet. These have it as a label.
 */
final class MetricsPage {
  private MetricsPage() {}

  /** Every series is there from the start, so that its first rise shows as one. */
  static String of(SparkConf conf, ApplicationFigures figures) {
    PrometheusText page =
        new PrometheusText(
            "rdma_shuffle_",
            label("application_id", conf.get("spark.app.id", "")),
            label("application_name", conf.get("spark.app.name", "")));
    for (Counter counter : Counter.values()) {
      page.add(counter, figures.view().get(counter));
    }
    long without =
        figures.executors().stream()
            .filter(each -> !each.ended() && !each.problem().isEmpty())
            .count();
    page.add("executors_without_transport", "Live executors on which no transport runs.", without);
    return page.toString();
  }
}
