package org.apache.spark.shuffle.rdma.ui;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.AppHistoryServerPlugin;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * The service that a History Server finds in our jar. A service that does not load would keep it
 * from opening any application, so this is compiled for Java 8, and does nothing before Java 17.
 */
public final class HistoryPlugin implements AppHistoryServerPlugin {
  private static final String TAB = "org.apache.spark.shuffle.rdma.ui.HistoryTab";

  private final @Nullable Tab tab = loadTab();

  /** The part that needs Java 17. */
  interface Tab {
    SparkListener listenerFor(SparkConf conf, ElementTrackingStore store);

    void attachTo(SparkUI ui);
  }

  private static @Nullable Tab loadTab() {
    try {
      return Class.forName(TAB).asSubclass(Tab.class).getDeclaredConstructor().newInstance();
    } catch (ReflectiveOperationException | LinkageError e) {
      LoggerFactory.getLogger(HistoryPlugin.class)
          .warn("The RDMA Shuffle tab is not shown. Run this server on Java 17 or later. " + e);
      return null;
    }
  }

  /** The narrow return type serves Scala 2.13, and its bridge method serves 2.12. */
  @Override
  public Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store) {
    return Option.apply(tab == null ? null : tab.listenerFor(conf, store)).toList();
  }

  @Override
  public void setupUI(SparkUI ui) {
    if (tab != null) {
      tab.attachTo(ui);
    }
  }
}
