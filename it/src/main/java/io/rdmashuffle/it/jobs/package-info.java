/**
 * Spark jobs with checkable answers, shared by the tests, the demo and the benchmarks. Internal.
 *
 * <p>They use only Spark's Java API and SQL text, so that one jar runs on every supported Spark.
 */
@NullMarked
package io.rdmashuffle.it.jobs;

import org.jspecify.annotations.NullMarked;
