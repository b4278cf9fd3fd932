package io.walfeed.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.RegionStream;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.jspecify.annotations.Nullable;

/** Passes changes through the deserializer to their splits' outputs, and keeps the metrics. */
final class ChangeEmitter<T> implements WalfeedDeserializer.Output<T> {
  private static final long UNDEFINED = -1;

  private final WalfeedDeserializer<T> deserializer;
  private final SplitOutputs<T> outputs;
  private final Counter rows;
  private final Counter bytes;
  private final Counter errors;
  private volatile long fetchLagMs = UNDEFINED;

  private TimeUnit timePrecision = TimeUnit.MILLISECONDS;
  private @Nullable RegionStream stream;
  private SourceOutput<T> output;

  ChangeEmitter(
      WalfeedDeserializer<T> deserializer,
      ReaderOutput<T> main,
      SplitOutputs<T> outputs,
      SourceReaderMetricGroup metrics) {
    this.deserializer = deserializer;
    this.outputs = outputs;
    output = main;
    rows = metrics.getIOMetricGroup().getNumRecordsInCounter();
    bytes = metrics.getIOMetricGroup().getNumBytesInCounter();
    errors = metrics.getNumRecordsInErrorsCounter();
    metrics.gauge("currentFetchEventTimeLag", () -> fetchLagMs);
  }

  void begin(Batch batch) {
    timePrecision = batch.timePrecision();
    stream = null;
    List<Change> changes = batch.changes();
    if (!changes.isEmpty()
        && changes.get(changes.size() - 1) instanceof Insert last
        && last.rowCount() > 0) {
      fetchLagMs = batch.fetchedAtMs() - timePrecision.toMillis(last.time(last.rowCount() - 1));
    }
  }

  void emit(Change change) throws Exception {
    if (!change.stream().equals(stream)) {
      stream = change.stream();
      output = outputs.of(change.stream());
    }
    rows.inc(change instanceof Insert insert ? insert.rowCount() : 1);
    bytes.inc(change.sizeInBytes());
    try {
      deserializer.deserialize(change, this);
    } catch (Exception e) {
      errors.inc();
      throw e;
    }
  }

  @Override
  public void collect(T record, long time) {
    long timeMs =
        timePrecision == TimeUnit.MILLISECONDS
            ? time
            : Math.floorDiv(time, timePrecision.convert(1, TimeUnit.MILLISECONDS));
    output.collect(record, timeMs);
  }

  @Override
  public void collect(T record) {
    output.collect(record);
  }

  @Override
  public TimeUnit timePrecision() {
    return timePrecision;
  }
}
