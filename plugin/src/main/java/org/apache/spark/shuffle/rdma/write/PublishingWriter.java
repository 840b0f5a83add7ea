package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** A writer, with a call after its commit and before the task reports success. */
public final class PublishingWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleWriter<K, V> writer;
  private final Runnable publish;

  public PublishingWriter(ShuffleWriter<K, V> writer, Runnable publish) {
    this.writer = writer;
    this.publish = publish;
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    writer.write(records);
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    Option<MapStatus> status = writer.stop(success);
    if (success && status.isDefined()) {
      publish.run();
    }
    return status;
  }

  @Override
  public long[] getPartitionLengths() {
    return writer.getPartitionLengths();
  }
}
