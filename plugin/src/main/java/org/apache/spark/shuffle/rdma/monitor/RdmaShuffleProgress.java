package org.apache.spark.shuffle.rdma.monitor;

/** What a running application writes to its event log. {@code Progress} has its fields. */
public final class RdmaShuffleProgress extends LoggedEvent {}
