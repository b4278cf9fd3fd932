package io.walfeed.cli.check;

import io.walfeed.cli.check.ProbeOracle.Delivery;
import io.walfeed.cli.output.Text;
import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedConsumer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.tsfile.enums.TSDataType;

/**
 * Writes, deletes and flushes in one scratch database, and reads its topic as a group does.
 *
 * <p>A DataNode delivers only the writes of the regions that it leads, whichever DataNode took the
 * statement. So the writes go to every region, and the stream that a change comes in tells which
 * DataNode it proves.
 */
final class ProbeAttempt {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** IoTDB takes a few seconds to spread the leaders of new regions. */
  private static final int MAX_ROUNDS = 4;

  private static final Duration BALANCING = Duration.ofMillis(1_500);

  /** The probe cannot go on, and has proved nothing. */
  static final class FaultException extends Exception {
    private static final long serialVersionUID = 1;

    FaultException(String message) {
      super(message);
    }
  }

  private final ProbeDatabase scratch;
  private final WalfeedConsumer consumer;
  private final BooleanSupplier interrupted;
  private final ProbeOracle oracle = new ProbeOracle();
  private final Set<Integer> replicas = new HashSet<>();

  ProbeAttempt(ProbeDatabase scratch, WalfeedConsumer consumer, BooleanSupplier interrupted) {
    this.scratch = scratch;
    this.consumer = consumer;
    this.interrupted = interrupted;
  }

  /** Returns the DataNodes that it has proved. */
  Set<Integer> run(Set<Integer> wanted) throws FaultException {
    checkNotInterrupted();
    scratch.create();
    checkNotInterrupted();
    consumer.subscribe(scratch.topic);
    // A TTL on root would refuse old timestamps.
    TimeUnit precision = consumer.describe().timePrecision();
    long time = precision.convert(System.currentTimeMillis(), TimeUnit.MILLISECONDS);
    for (int round = 1; ; round++) {
      round(time + 2L * round, wanted);
      Set<Integer> mayStillLead = new HashSet<>(wanted);
      mayStillLead.retainAll(replicas);
      if (round == MAX_ROUNDS || oracle.provedNodes().containsAll(mayStillLead)) {
        break;
      }
      pollUntil(() -> false, BALANCING, oracle::add);
    }
    readAgain();
    return oracle.provedNodes();
  }

  /** Whether the DataNode has a replica of one of the scratch regions. */
  boolean hasReplicaOn(int node) {
    return replicas.contains(node);
  }

  private void round(long time, Set<Integer> wanted) throws FaultException {
    expectWrites(time);
    scratch.writeRows(time);
    awaitDeliveries("after a write", wanted);
    oracle.expectDelete(time);
    scratch.delete(time);
    awaitDeliveries("after a delete", wanted);
    scratch.flush();
    expectWrites(time + 1);
    scratch.writeTablets(time + 1);
    awaitDeliveries("after a flush", wanted);
    // Reading to the end catches any duplicate.
    readToEnd(oracle::add);
    requireNoFaults("after a flush", wanted);
  }

  private void expectWrites(long time) {
    for (int i = 0; i < scratch.devices(); i++) {
      oracle.expect(new ProbeOracle.Point(scratch.device(i), time, i));
    }
  }

  /** It only polls: asking for the streams' ends would push the writes into the WAL file. */
  private void awaitDeliveries(String when, Set<Integer> wanted) throws FaultException {
    pollUntil(() -> oracle.faults().isEmpty(), TIMEOUT, oracle::add);
    requireNoFaults(when, wanted);
  }

  private void requireNoFaults(String when, Set<Integer> wanted) throws FaultException {
    List<String> faults = oracle.faults();
    if (!faults.isEmpty()) {
      List<Integer> silent = wanted.stream().filter(n -> !oracle.heardFrom(n)).sorted().toList();
      throw new FaultException(
          when
              + ", "
              + String.join("; ", faults)
              + (silent.isEmpty() ? "" : "; nothing came from DataNodes " + silent));
    }
  }

  /** A group that lags reads what was written before a flush from the retained files. */
  private void readAgain() throws FaultException {
    if (!consumer.commit()) {
      throw new FaultException("a commit was not stored");
    }
    consumer.seekToBeginning();
    List<Delivery> again = new ArrayList<>();
    readToEnd(again::add);
    if (!oracle.differences(again).isEmpty()) {
      throw new FaultException(
          "read again after the flush, the changes differ in " + oracle.differences(again));
    }
  }

  private void readToEnd(Consumer<Delivery> sink) throws FaultException {
    TopicInfo topic = consumer.describe();
    if (!topic.missingNodes().isEmpty()) {
      throw new FaultException("DataNodes " + topic.missingNodes() + " stopped answering");
    }
    topic.streams().forEach(range -> replicas.add(range.stream().node()));
    BooleanSupplier reached =
        () -> {
          Map<RegionStream, Position> positions = consumer.positions();
          return topic.streams().stream()
              .allMatch(
                  range -> {
                    Position at = positions.get(range.stream());
                    return at != null && !at.isBefore(range.end());
                  });
        };
    if (!pollUntil(reached, TIMEOUT, sink)) {
      throw new FaultException("the topic was not read to its end in " + Text.duration(TIMEOUT));
    }
  }

  private boolean pollUntil(BooleanSupplier done, Duration timeout, Consumer<Delivery> sink)
      throws FaultException {
    long startNanos = System.nanoTime();
    while (!done.getAsBoolean()) {
      checkNotInterrupted();
      if (System.nanoTime() - startNanos > timeout.toNanos()) {
        return false;
      }
      consumer.poll(POLL).forEach(change -> deliveriesOf(change).forEach(sink));
    }
    checkNotInterrupted();
    return true;
  }

  private void checkNotInterrupted() throws FaultException {
    if (interrupted.getAsBoolean()) {
      throw new FaultException("the probe was interrupted");
    }
  }

  private List<Delivery> deliveriesOf(Change change) {
    List<Delivery> unexpected =
        List.of(new ProbeOracle.Unexpected(change.stream(), change.toString()));
    if (!change.database().equals(scratch.database)) {
      return unexpected;
    }
    if (change instanceof Delete delete) {
      boolean named =
          scratch.tableModel
              ? ProbeDatabase.TABLE.equals(delete.table()) && delete.columns().isEmpty()
              : !delete.paths().isEmpty()
                  && delete.paths().stream().allMatch(p -> p.startsWith(scratch.database + "."));
      return named
          ? List.of(new ProbeOracle.Deleted(delete.stream(), delete.startTime(), delete.endTime()))
          : unexpected;
    }
    if (!(change instanceof Insert insert)) {
      return unexpected;
    }
    Column field = insert.column(ProbeDatabase.FIELD);
    Column tag = insert.column(ProbeDatabase.TAG);
    if (field == null || field.type() != TSDataType.INT64) {
      return unexpected;
    }
    List<Delivery> writes = new ArrayList<>();
    for (int row = 0; row < insert.rowCount(); row++) {
      if (field.isNull(row) || (tag != null && tag.isNull(row))) {
        return unexpected;
      }
      String device = tag == null ? insert.target() : tag.getString(row);
      writes.add(
          new ProbeOracle.Written(
              insert.stream(),
              new ProbeOracle.Point(device, insert.time(row), field.getLong(row))));
    }
    return writes;
  }
}
