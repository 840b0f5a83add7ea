package org.apache.spark.shuffle.rdma.monitor;

/** The last record in the event log. {@code Summary} has its fields. */
public final class RdmaShuffleSummary extends LoggedEvent {}
