package org.apache.spark.shuffle.rdma.client;

import java.util.concurrent.Executor;
import org.apache.spark.network.shuffle.BlockStoreClient;

/**
 * What the client's fetches share. Thread-safe.
 *
 * @param delivery checks and copies blocks that have arrived
 * @param connecting calls Spark's client, which blocks while it connects to a silent host
 */
record ClientServices(
    BlockStoreClient sparks,
    BlockHandover handover,
    Executor delivery,
    Executor connecting,
    boolean hasFallback) {}
