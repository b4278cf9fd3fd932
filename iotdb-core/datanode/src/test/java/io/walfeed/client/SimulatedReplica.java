package io.walfeed.client;

import io.walfeed.broker.BrokerRig;
import io.walfeed.log.LiveRegion;
import io.walfeed.log.OriginTracker;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One DataNode's share of a replicated region: it numbers, logs and resends writes as IoTConsensus
 * does, and knows which of them its disk has. A change's timestamp is its name.
 */
final class SimulatedReplica {
  static final String SELECTED = "root.db.in";

  /** One entry of a write that succeeded, and so is replicated. */
  record Write(long time, long index, boolean delete, boolean endsWrite) {}

  final int id;
  final BrokerRig rig;
  final LiveRegion region;

  /** The changes that it has, its own and its copies. A crash takes the latest. */
  final Set<Long> held = new HashSet<>();

  /** Those whose origins a crash has taken from its disk. */
  final Set<Long> withoutOrigin = new HashSet<>();

  /** Its own writes that a crash has taken. */
  final Set<Long> lost = new HashSet<>();

  /** Those of them whose index a write that failed has left on its disk, before other entries. */
  final Set<Long> lostBehindAFailure = new HashSet<>();

  boolean running = true;

  private final List<Write> writes = new ArrayList<>();
  private final Map<Integer, Integer> sentTo = new HashMap<>();
  private final Set<Long> buffered = new HashSet<>();
  private final Set<Long> unsavedOrigins = new HashSet<>();
  private final Map<Long, Long> failedIndexOfTime = new HashMap<>();
  private long lastIndex;
  private long lastRowAccepted = -1;
  private long lastRowOnDisk = -1;

  SimulatedReplica(int id, BrokerRig rig) throws IOException {
    this.id = id;
    this.rig = rig;
    region = rig.createRegion("root.db");
  }

  /** A write that fails has its row logged, is not replicated, and leaves its index to the next. */
  void write(long time, boolean delete, boolean succeeds) {
    OriginTracker origins = region.tap().origins();
    WriteOrigin origin = origins.localWriteBegins(lastIndex + 1);
    Write write = new Write(time, origin.index(), delete, succeeds);
    apply(write, origin);
    origins.localWriteEnded(origin, succeeds);
    if (succeeds) {
      lastIndex++;
      writes.add(write);
    } else {
      failedIndexOfTime.put(time, origin.index());
    }
  }

  /** A write of two entries, of which only the first reaches the file for now. */
  void writeAcrossAFlush(long first, long second) throws IOException {
    OriginTracker origins = region.tap().origins();
    WriteOrigin origin = origins.localWriteBegins(++lastIndex);
    for (long time : List.of(first, second)) {
      flush();
      Write entry = new Write(time, lastIndex, false, time == second);
      apply(entry, origin);
      writes.add(entry);
    }
    origins.localWriteEnded(origin, true);
  }

  /** As with {@code wal_mode=SYNC}: its entry reaches the file at once, and its separator later. */
  void writeSynced(long time) throws IOException {
    OriginTracker origins = region.tap().origins();
    WriteOrigin origin = origins.localWriteBegins(++lastIndex);
    apply(new Write(time, lastIndex, false, false), origin);
    flush();
    region.accept(origin, WalFixture.separator());
    origins.localWriteEnded(origin, true);
    writes.add(new Write(time, lastIndex, false, true));
  }

  private void apply(Write write, WriteOrigin origin) {
    long time = write.time;

    forgetFlushed();
    if (held.add(time)) {
      buffered.add(time);
      unsavedOrigins.add(time);
    }
    if (write.delete) {
      Event event =
          new Event(Event.Kind.DELETE, List.of(SELECTED), null, List.of(), List.of(), time, time);
      region.tap().record(List.of(event), origin);
      forgetFlushed();
    } else {
      byte[] row = WalFixture.row(SELECTED, time, 0);
      region.accept(origin, origin.node() == WriteOrigin.LOCAL ? row : WalFixture.replicated(row));
      lastRowAccepted = time;
      if (write.endsWrite) {
        region.accept(origin, WalFixture.separator());
      }
    }
  }

  private void forgetFlushed() {
    if (!region.tap().isBuffering()) {
      buffered.clear();
      lastRowOnDisk = lastRowAccepted;
    }
  }

  /** Sends up to that many of the writes that the other has not acknowledged. */
  void replicateTo(SimulatedReplica other, int most) {
    int from = sentTo.getOrDefault(other.id, 0);
    int to = Math.min(writes.size(), from + most);
    writes.subList(from, to).forEach(write -> other.apply(write, new WriteOrigin(id, write.index)));
    sentTo.put(other.id, to);
  }

  void flush() throws IOException {
    region.write();
    forgetFlushed();
  }

  void runBackgroundWork(boolean periodic) throws IOException {
    flush();
    rig.threads().runTasks();
    unsavedOrigins.clear();
    if (periodic) {
      rig.threads().runPeriodicTasks();
    }
  }

  void crash() throws IOException {
    forgetFlushed();
    held.removeAll(buffered);
    withoutOrigin.addAll(unsavedOrigins);
    failedIndexOfTime.keySet().removeAll(buffered);
    for (Write write : writes) {
      if (buffered.contains(write.time)) {
        lost.add(write.time);
        if (failedIndexOfTime.containsValue(write.index)
            && failedIndexOfTime.getOrDefault(lastRowOnDisk, -1L) != write.index) {
          lostBehindAFailure.add(write.time);
        }
      }
    }
    writes.removeIf(write -> buffered.contains(write.time));
    buffered.clear();
    lastRowAccepted = lastRowOnDisk;
    rig.crash();
    running = false;
  }

  void stop() throws IOException {
    rig.stop();
    buffered.clear();
    unsavedOrigins.clear();
    running = false;
  }

  /** It goes on from the last index on its disk, and sends that many writes again. */
  void restart(int resent) throws IOException {
    lastIndex = writes.isEmpty() ? 0 : writes.get(writes.size() - 1).index;
    region.recoveredIndex = lastIndex;
    sentTo.replaceAll((node, sent) -> Math.max(0, Math.min(sent, writes.size()) - resent));
    rig.restart();
    running = true;
  }
}
