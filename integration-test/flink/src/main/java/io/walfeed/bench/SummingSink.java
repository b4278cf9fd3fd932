package io.walfeed.bench;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

/** Adds each record to a checksum and discards it. It runs in this JVM, with a parallelism of 1. */
final class SummingSink<T> implements Sink<T> {
  private static final long serialVersionUID = 1;
  private static final AtomicReference<Result> RESULT = new AtomicReference<>();

  /** The time is from the first record to the last. */
  record Result(Checksum read, long nanos) {}

  interface Adder<T> extends Serializable {
    void add(T record, Sums sums);
  }

  /** For each device, the sum of each column's times and values, and then its number of rows. */
  static final class Sums {
    private final Map<String, long[]> devices = new HashMap<>();
    private @Nullable Object lastDevice;
    private long[] last = {};

    /** Counts a row of the device, and returns its sums. */
    long[] of(Object device) {
      if (device != lastDevice) {
        lastDevice = device;
        last = devices.computeIfAbsent(device.toString(), any -> new long[Workload.COLUMNS + 1]);
      }
      last[Workload.COLUMNS]++;
      return last;
    }

    private Checksum checksum() {
      Checksum checksum = new Checksum();
      devices.forEach(
          (device, sums) -> {
            for (int i = 0; i < Workload.COLUMNS; i++) {
              checksum.addColumn(
                  device, Workload.NAMES.get(i), (int) sums[Workload.COLUMNS], sums[i]);
            }
          });
      return checksum;
    }
  }

  private final long expectedRows;
  private final Adder<T> adder;

  SummingSink(long expectedRows, Adder<T> adder) {
    this.expectedRows = expectedRows;
    this.adder = adder;
  }

  /** Of the job that has just ended. */
  static Result takeResult() {
    return Objects.requireNonNull(RESULT.getAndSet(null), "the sink has not finished");
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new SinkWriter<>() {
      private final Sums sums = new Sums();
      private long rows;
      private long firstNanos;
      private long lastNanos;

      @Override
      public void write(T record, Context ignored) {
        if (rows == 0) {
          firstNanos = System.nanoTime();
        }
        adder.add(record, sums);
        if (++rows == expectedRows) {
          lastNanos = System.nanoTime();
        }
      }

      @Override
      public void flush(boolean endOfInput) {
        if (endOfInput) {
          RESULT.set(new Result(sums.checksum(), lastNanos - firstNanos));
        }
      }

      @Override
      public void close() {}
    };
  }
}
