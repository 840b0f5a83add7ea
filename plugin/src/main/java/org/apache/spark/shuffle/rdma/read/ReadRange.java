package org.apache.spark.shuffle.rdma.read;

/** The maps and partitions that a task reads. Each end is exclusive. */
public record ReadRange(int startMapIndex, int endMapIndex, int startPartition, int endPartition) {}
