package io.walfeed.it.flink;

import static org.junit.jupiter.api.Assertions.assertThrows;

import io.walfeed.flink.WalfeedSource;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Names;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** A job whose one sink shows the test each record and watermark at once, repeats included. */
final class RunningJob implements AutoCloseable {
  private static final Map<String, RunningJob> JOBS = new ConcurrentHashMap<>();

  private final String id = Names.unique("job");
  private final Queue<String> records = new ConcurrentLinkedQueue<>();
  private final Queue<String> lateRecords = new ConcurrentLinkedQueue<>();
  private final JobClient client;
  private volatile long watermark = Long.MIN_VALUE;

  RunningJob(Configuration job, WalfeedSource.Builder<String> source) throws Exception {
    this(job, source, WatermarkStrategy.noWatermarks());
  }

  RunningJob(
      Configuration job, WalfeedSource.Builder<String> source, WatermarkStrategy<String> watermarks)
      throws Exception {
    JOBS.put(id, this);
    StreamExecutionEnvironment env = Clusters.environment(job);
    env.fromSource(source.build(), watermarks, "topic")
        .uid("topic")
        .sinkTo(new Probe(id))
        .setParallelism(1)
        .uid("probe");
    client = env.executeAsync();
  }

  private record Probe(String id) implements Sink<String> {
    @Override
    public SinkWriter<String> createWriter(WriterInitContext context) {
      RunningJob job = JOBS.get(id);
      return new SinkWriter<>() {
        @Override
        public void write(String record, Context at) {
          if (at.timestamp() != null && at.timestamp() <= at.currentWatermark()) {
            job.lateRecords.add(record);
          }
          job.records.add(record);
        }

        @Override
        public void writeWatermark(Watermark watermark) {
          job.watermark = watermark.getTimestamp();
        }

        @Override
        public void flush(boolean endOfInput) {}

        @Override
        public void close() {}
      };
    }
  }

  /** Waits for that many records, and returns all so far. */
  List<String> await(int count) throws Exception {
    awaitThat(count + " records have arrived", () -> records.size() >= count);
    return List.copyOf(records);
  }

  void awaitThat(String what, Callable<Boolean> condition) throws Exception {
    awaitThat(client, what, condition);
  }

  /** Ends with the job's failure if it has one. */
  static void awaitThat(JobClient job, String what, Callable<Boolean> condition) throws Exception {
    Await.until(
        what,
        () -> {
          if (job.getJobStatus().get() == JobStatus.FAILED) {
            job.getJobExecutionResult().get();
          }
          return condition.call();
        });
  }

  List<String> awaitEnd() throws Exception {
    client.getJobExecutionResult().get();
    return List.copyOf(records);
  }

  /** The failure with all its causes. */
  String awaitFailure() {
    return ExceptionUtils.stringifyException(
        assertThrows(ExecutionException.class, this::awaitEnd));
  }

  long watermark() {
    return watermark;
  }

  List<String> lateRecords() {
    return List.copyOf(lateRecords);
  }

  String savepoint(Path folder) throws Exception {
    return client.triggerSavepoint(folder.toUri().toString(), SavepointFormatType.CANONICAL).get();
  }

  static void cancel(JobClient job) throws Exception {
    if (!job.getJobStatus().get().isGloballyTerminalState()) {
      job.cancel().get();
      Await.until("the job has ended", () -> job.getJobStatus().get().isGloballyTerminalState());
    }
  }

  @Override
  public void close() throws Exception {
    cancel(client);
    JOBS.remove(id);
  }
}
