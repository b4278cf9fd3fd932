package io.walfeed.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import java.io.Serializable;
import java.util.concurrent.TimeUnit;

/**
 * Turns a change into any number of records. No checkpoint falls within one call, so an insert's
 * rows are all before a checkpoint or all after it.
 */
@FunctionalInterface
public interface WalfeedDeserializer<T> extends Serializable {
  /** What it throws fails the job, which gets the same change again after a restart. */
  void deserialize(Change change, Output<T> out) throws Exception;

  /** Takes the records of a change. */
  interface Output<T> {
    /**
     * Emits a record with an event time.
     *
     * @param time in the cluster's precision, as {@link Insert#time} gives it
     */
    void collect(T record, long time);

    /** Emits a record that has no event time, such as one for a delete. */
    void collect(T record);

    /** The unit of every timestamp in the cluster. */
    TimeUnit timePrecision();
  }
}
