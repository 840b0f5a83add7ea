package org.apache.spark.shuffle.rdma;

/** The maps and partitions that a task reads. Each end is exclusive. */
record ReadRange(int startMapIndex, int endMapIndex, int startPartition, int endPartition) {}
