package io.walfeed.it.kafka;

import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.walfeed.connect.Worker;
import io.walfeed.it.support.Await;
import io.walfeed.kafka.WalfeedSourceConnector;
import io.walfeed.kafka.WalfeedSourceTask;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.apache.kafka.connect.source.SourceTaskContext;
import org.apache.kafka.connect.storage.OffsetStorageReader;

/**
 * Stands in for a worker, so that a test decides when a task polls and which offsets are stored.
 */
final class TaskDriver implements OffsetStorageReader, AutoCloseable {
  static final String GROUP = "connect-driven";

  final Map<String, String> config;
  final Map<Map<String, ?>, Map<String, Object>> offsets = new ConcurrentHashMap<>();
  private final List<SourceTask> tasks = new ArrayList<>();
  private final AtomicInteger reads = new AtomicInteger();

  TaskDriver(String topic) {
    config = Worker.walfeedConfig(SharedIotdb.get().dataNode(), topic);
    config.put("name", "driven");
  }

  SourceTask start() {
    return start(0, 1);
  }

  SourceTask start(int index, int count) {
    WalfeedSourceConnector connector = new WalfeedSourceConnector();
    connector.start(config);
    SourceTaskContext context = mock(SourceTaskContext.class);
    when(context.offsetStorageReader()).thenReturn(this);
    SourceTask task = new WalfeedSourceTask();
    tasks.add(task);
    task.initialize(context);
    task.start(connector.taskConfigs(count).get(index));
    return task;
  }

  static List<SourceRecord> pollOnce(SourceTask task) throws InterruptedException {
    List<SourceRecord> records = task.poll();
    return records == null ? List.of() : records;
  }

  static List<SourceRecord> poll(SourceTask task, int count) throws Exception {
    List<SourceRecord> records = new ArrayList<>();
    Await.until(
        count + " records have come",
        () -> {
          records.addAll(pollOnce(task));
          return records.size() >= count;
        });
    return records;
  }

  void store(List<SourceRecord> records) {
    records.forEach(one -> offsets.put(one.sourcePartition(), Map.copyOf(one.sourceOffset())));
  }

  /** Returns once a task has looked at the stored offsets, and has acted on what it found. */
  void awaitLookAtOffsets() throws Exception {
    int before = reads.get();
    Await.until("the offsets were read twice", () -> reads.get() >= before + 2);
  }

  @Override
  public <T> Map<String, Object> offset(Map<String, T> partition) {
    return offsets.get(partition);
  }

  @Override
  public <T> Map<Map<String, T>, Map<String, Object>> offsets(Collection<Map<String, T>> wanted) {
    reads.incrementAndGet();
    Map<Map<String, T>, Map<String, Object>> found = new HashMap<>();
    wanted.forEach(partition -> found.put(partition, offset(partition)));
    return found;
  }

  @Override
  public void close() {
    tasks.forEach(SourceTask::stop);
  }
}
