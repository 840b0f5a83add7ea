package org.apache.spark.shuffle.rdma.monitor;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.StageCounters;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.Seq;

/**
 * The driver's monitoring: it collects the figures, and gives them to the metrics, the tab and the
 * event log. It listens on the thread that writes that log, and writes from no other.
 */
final class DriverMonitor extends SparkListener {
  private static final Log LOG = Log.of(DriverMonitor.class);
  private static final long POLL_MILLIS = 50;
  private static final int INTERVALS_BEFORE_ADVICE = 3;

  /** A context can wait in a cluster's queue for long. */
  private static final long START_DEADLINE_NANOS = TimeUnit.DAYS.toNanos(1);

  /** Wakes the listener. If a full queue drops it, the records only wait for the next. */
  private record RecordsDue() implements SparkListenerEvent {
    @Override
    public boolean logEvent() {
      return false;
    }
  }

  private final SparkContext context;
  private final ObservedExecutor observed;
  private final LiveFigures figures;
  private final CounterSource source;
  private final AtomicBoolean advised = new AtomicBoolean();

  /** Guarded by this. */
  private long ownGrowths;

  private DriverMonitor(SparkContext context, ObservedExecutor observed, long intervalMillis) {
    this.context = context;
    this.observed = observed;
    this.figures =
        new LiveFigures(
            steadyClock(),
            intervalMillis,
            ApplicationFigures.stageLimit(context.getConf()),
            context.eventLogger().isDefined());
    this.source = new CounterSource(figures.executors::totals);
  }

  private static LongSupplier steadyClock() {
    long startMillis = System.currentTimeMillis();
    long startNanos = System.nanoTime();
    return () -> startMillis + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  /** Spark tells a shuffle manager nothing of the context, so this waits for it to be complete. */
  static void attach(
      Monitor monitor, Predicate<SparkContext> isOurs, ObservedExecutor observed, Monitor.Tab tab)
      throws InterruptedException {
    SparkContext context = awaitContext(monitor, isOurs);
    if (context != null) {
      DriverMonitor side = new DriverMonitor(context, observed, monitor.intervalMillis);
      side.attachParts(tab);
      side.watch(monitor);
    }
  }

  private static @Nullable SparkContext awaitContext(
      Monitor monitor, Predicate<SparkContext> isOurs) throws InterruptedException {
    long start = System.nanoTime();
    while (monitor.pause(POLL_MILLIS) && System.nanoTime() - start < START_DEADLINE_NANOS) {
      Option<SparkContext> active = SparkContext$.MODULE$.getActive();
      if (active.isDefined() && isOurs.test(active.get())) {
        return active.get().isStopped() ? null : active.get();
      }
    }
    return null;
  }

  private void attachParts(Monitor.Tab tab) {
    Monitor.attempt(
        "summary",
        () -> {
          if (context.eventLogger().isDefined()) {
            context.listenerBus().addToEventLogQueue(this);
          } else {
            context.addSparkListener(this);
          }
        });
    Monitor.attempt(
        "feed",
        () -> {
          RpcEnv rpcEnv = context.env().rpcEnv();
          rpcEnv.setupEndpoint(ReportEndpoint.NAME, new ReportEndpoint(rpcEnv, this::accept));
        });
    Monitor.attempt("metrics source", () -> context.env().metricsSystem().registerSource(source));
    Monitor.attempt(
        "UI tab",
        () -> {
          if (context.ui().isDefined()) {
            tab.attach(context.ui().get(), figures::snapshot);
          }
        });
  }

  private void watch(Monitor monitor) throws InterruptedException {
    int staging = 0;
    while (monitor.pause(monitor.intervalMillis)) {
      if (context.isLocal()) {
        reportOwnTasks(false);
      }
      if (figures.hasDueRecords()) {
        context.listenerBus().post(new RecordsDue());
      }
      // A reducer's report can come before that of the owner, which explains it. So this waits.
      staging = !advised.get() && warning().isPresent() ? staging + 1 : 0;
      if (staging == INTERVALS_BEFORE_ADVICE) {
        adviseOnce();
      }
    }
  }

  private Optional<String> warning() {
    ExecutorReports executors = figures.executors;
    return BudgetAdvice.of(
        new CounterView(executors.totals()), BudgetAdvice.ownersAmong(executors.figures()));
  }

  private void adviseOnce() {
    warning().filter(text -> !advised.getAndSet(true)).ifPresent(text -> LOG.warn(text, text));
  }

  private void accept(ReportMessage message) {
    figures.accept(message);
    source.offer(message.report().counters().keySet());
  }

  /** In local mode the driver is the only executor. */
  private synchronized void reportOwnTasks(boolean isLast) {
    List<StageCounters.Growth> growths = observed.takeStageGrowth(StageCounters.MAX_WAITING);
    ExecutorReport report =
        new ExecutorReport(
            "driver", "local", "", null, null, observed.counters(), 0, List.of(), isLast);
    accept(new ReportMessage(report, ownGrowths, growths));
    ownGrowths += growths.size();
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    ifItReads(
        event.stageInfo(), () -> figures.stageSubmitted(event.stageInfo(), event.properties()));
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    ifItReads(event.stageInfo(), () -> figures.stageCompleted(event.stageInfo()));
  }

  /** By reflection, since the kind of Seq differs between versions. */
  private static void ifItReads(StageInfo stage, Runnable action) {
    Monitor.attempt(
        "table of stages",
        () -> {
          if (!((Seq<?>) MethodUtils.invokeMethod(stage, "parentIds")).isEmpty()) {
            action.run();
          }
        });
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    figures.executorRemoved(event.executorId());
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof RecordsDue) {
      Monitor.attempt("records", () -> writeAll(figures.takeDueRecords()));
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    Monitor.attempt("summary", this::summarize);
  }

  /** Spark is stopping the executors meanwhile, and waits for this before it closes the log. */
  private void summarize() throws InterruptedException {
    if (context.isLocal()) {
      reportOwnTasks(true);
    }
    ExecutorReports executors = figures.executors;
    executors.awaitLastReports(Monitor.FAREWELL_MILLIS);
    adviseOnce();
    Monitor.attempt("records", () -> writeAll(figures.takeLastRecords()));
    CounterView totals = new CounterView(executors.totals());
    Summary summary = Summary.of(totals, executors.figures(), executors.isComplete());
    String line = summary.line(totals);
    if (summary.fallbacks().isEmpty()) {
      LOG.info(line);
    } else {
      LOG.warn(line, line);
    }
    write(summary.toEvent());
  }

  private void writeAll(List<Progress> records) {
    records.forEach(progress -> write(progress.toEvent()));
  }

  /** Past the bus, which drops events when it is full, and takes none once it is stopping. */
  private void write(SparkListenerEvent event) {
    if (context.eventLogger().isDefined()) {
      context.eventLogger().get().onOtherEvent(event);
    }
  }
}
