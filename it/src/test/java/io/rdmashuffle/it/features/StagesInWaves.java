package io.rdmashuffle.it.features;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.optimizer.EliminateLimits$;
import org.apache.spark.sql.catalyst.optimizer.OptimizeOneRowPlan$;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation$;
import org.apache.spark.sql.execution.adaptive.DynamicJoinSelection$;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.Option;
import scala.concurrent.Await;
import scala.concurrent.duration.Duration;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * A session extension that lets adaptive execution plan only when every running stage has ended.
 * Otherwise the plan depends on which ends first, on stock Spark too.
 */
public final class StagesInWaves extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  /** Spark would run these before the wait, so they are switched off there and run after it. */
  private static final List<Rule<LogicalPlan>> POSTPONED =
      List.of(
          AQEPropagateEmptyRelation$.MODULE$,
          DynamicJoinSelection$.MODULE$,
          EliminateLimits$.MODULE$,
          OptimizeOneRowPlan$.MODULE$);

  private static final Duration DEADLINE = Duration.create(5, TimeUnit.MINUTES);

  /** The value for {@code spark.sql.adaptive.optimizer.excludedRules}. */
  static String postponedRules() {
    return POSTPONED.stream().map(Rule::ruleName).collect(Collectors.joining(","));
  }

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectRuntimeOptimizerRule(session -> new AfterAllStages());
    return BoxedUnit.UNIT;
  }

  private static final class AfterAllStages extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      plan.foreach(
          node -> {
            if (node instanceof LogicalQueryStage logical) {
              logical.physicalPlan().foreach(AfterAllStages::awaitIfStage);
            }
            return BoxedUnit.UNIT;
          });
      plan.invalidateStatsCache();
      LogicalPlan result = plan;
      for (Rule<LogicalPlan> rule : POSTPONED) {
        result = rule.apply(result);
      }
      return result;
    }

    private static BoxedUnit awaitIfStage(Object node) {
      if (node instanceof QueryStageExec stage && !stage.isMaterialized()) {
        try {
          stage.resultOption().set(Option.apply(Await.result(stage.materialize(), DEADLINE)));
        } catch (InterruptedException | TimeoutException e) {
          throw new IllegalStateException("A stage did not end", e);
        }
      }
      return BoxedUnit.UNIT;
    }
  }
}
