package io.walfeed.queue;

import static io.walfeed.queue.QueueRig.SELECTED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.LiveRegion;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * One seeded history of a region and a queue, checked against a model after every step:
 *
 * <ul>
 *   <li>a batch holds exactly the selected changes of its range, in order;
 *   <li>no batch overtakes a change that is neither acknowledged nor in flight;
 *   <li>progress never passes a change that is not acknowledged;
 *   <li>in the end all is acknowledged, and all memory has been given back.
 * </ul>
 */
final class Simulation implements AutoCloseable {
  private static final int STEPS = 120;
  private static final List<String> MEMBERS = List.of("a", "b");

  private record Sent(DeliveredBatch delivery, String member) {}

  private final Random random;
  private final QueueRig rig;
  private final LiveRegion region;
  private final BatchSpec spec;
  private final NavigableMap<LogPosition, Long> selected = new TreeMap<>();
  private final Set<LogPosition> acknowledged = new HashSet<>();
  private final List<Sent> inFlight = new ArrayList<>();
  private final List<DeliveredBatch> stale = new ArrayList<>();
  private final List<LogPosition> seekTargets = new ArrayList<>();
  private ConsensusPrefetchingQueue queue;
  private CommitState.Progress saved = new CommitState.Progress(0, LogPosition.ZERO);
  private LogPosition start = LogPosition.ZERO;
  private long nextTime;

  Simulation(Path folder, int seed) throws IOException {
    random = new Random(seed * 0x9E3779B97F4A7C15L);
    BatchSpec.Format format =
        random.nextBoolean() ? BatchSpec.Format.TABLETS : BatchSpec.Format.CHANGES;
    spec = new BatchSpec(format, 200 + random.nextInt(2000));
    rig =
        new QueueRig(folder, 1 + random.nextInt(6), random.nextInt(8000), 1 + random.nextInt(8000));
    region = rig.region;
    queue = rig.open();
    rig.syntax.onMatch(
        () -> {
          if (random.nextInt(3) == 0) {
            actAsConsumer();
          }
        });
  }

  void run() throws IOException {
    for (int step = 0; step < STEPS; step++) {
      switch (random.nextInt(10)) {
        case 0, 1 -> write();
        case 2 -> actAsHost();
        case 3, 4 -> queue.prefetch();
        case 5, 6 -> poll();
        default -> actAsConsumer();
      }
      checkProgress();
    }
    finish();
  }

  private void write() throws IOException {
    List<byte[]> entries = new ArrayList<>();
    LogPosition tail = region.log().tail().position();
    long offset = tail.offset();
    for (int left = 1 + random.nextInt(4); left > 0; left--) {
      int kind = random.nextInt(8);
      int rows = random.nextBoolean() ? 1 : 1 + random.nextInt(200);
      String device = (kind == 0 ? "root.db.out" : SELECTED) + random.nextInt(40);
      byte[] entry =
          rows == 1
              ? WalFixture.row(device, nextTime, nextTime)
              : WalFixture.tablet(device, nextTime, rows);
      for (int row = 0; row < rows && kind > 2; row++) {
        selected.put(LogPosition.ofRow(tail.file(), offset, row), nextTime + row);
      }
      nextTime += rows;
      entries.add(
          kind == 1 ? WalFixture.replicated(entry) : kind == 2 ? WalFixture.separator() : entry);
      seekTargets.add(LogPosition.at(tail.file(), offset));
      offset += entries.get(entries.size() - 1).length;
    }
    byte[][] batch = entries.toArray(byte[][]::new);
    switch (random.nextInt(4)) {
      case 0 -> region.writeWithoutPending(batch);
      case 1 -> region.writeInSegmentsOf(50 + random.nextInt(900), batch);
      default -> region.write(batch);
    }
  }

  private void actAsHost() throws IOException {
    switch (random.nextInt(7)) {
      case 0, 1 -> region.roll();
      case 2 -> {
        if (spec.format() == BatchSpec.Format.CHANGES) {
          selected.put(region.log().tail().position(), nextTime);
        }
        region.record(QueueRig.delete(SELECTED, nextTime++));
      }
      case 3 -> crash();
      case 4 -> {
        saved = queue.progress();
        evictCommitted();
      }
      default -> {
        rig.clock.advance(random.nextInt(4) == 0 ? QueueRig.ACK_TIMEOUT_MS : random.nextInt(4000));
        region.log().pending().expire(rig.clock.millis());
        region.cache().sweep();
        queue.releaseMemoryIfIdle();
      }
    }
  }

  private void evictCommitted() throws IOException {
    region.deleteOutdatedFiles();
    RetainedRange range = region.log().range();
    for (WalFile file : List.copyOf(range.sealedFiles())) {
      if (saved.position().isBefore(range.endOf(file))) {
        return;
      }
      region.log().evictThrough(file);
    }
  }

  private void crash() throws IOException {
    queue.close();
    if (random.nextBoolean()) {
      region.tear(QueueRig.row(-1), 1 + random.nextInt(40));
    }
    region.crashAndRestart();
    queue = rig.open(saved);
    // A commit by position stays good after a restart; an id does not.
    stale.clear();
    inFlight.clear();
    restartAt(saved.position());
  }

  private void restartAt(LogPosition position) {
    start = position;
    acknowledged.clear();
    inFlight.forEach(sent -> stale.add(sent.delivery));
    inFlight.clear();
  }

  private boolean poll() {
    String member =
        spec.format() == BatchSpec.Format.CHANGES && random.nextInt(8) > 0 ? "a" : pick(MEMBERS);
    if (spec.format() == BatchSpec.Format.CHANGES) {
      inFlight.removeIf(sent -> !sent.member.equals(member));
    }
    DeliveredBatch delivery = queue.poll(member, spec);
    if (delivery == null) {
      return false;
    }
    assertEquals(List.copyOf(changesOf(delivery).values()), QueueRig.times(delivery, spec));
    Set<LogPosition> overtaken = unacknowledgedBefore(delivery.from());
    inFlight.forEach(sent -> overtaken.removeAll(changesOf(sent.delivery).keySet()));
    assertEquals("overtaken", Set.of(), overtaken);
    assertTrue("repeated", Collections.disjoint(acknowledged, changesOf(delivery).keySet()));
    inFlight.add(new Sent(delivery, member));
    return true;
  }

  private void actAsConsumer() {
    int action = random.nextInt(20);
    if (action == 0 && !seekTargets.isEmpty()) {
      LogPosition target = pick(seekTargets);
      if (region.log().range().isCompleteFrom(target)) {
        queue.seek(target);
        saved = queue.progress();
        restartAt(target);
      }
    } else if (action == 1) {
      String member = pick(MEMBERS);
      queue.release(member);
      inFlight.removeIf(sent -> sent.member.equals(member));
    } else if (action < 4 && !stale.isEmpty()) {
      DeliveredBatch late = pick(stale);
      assertFalse(queue.ack(late.id()));
      assertTrue(
          late.epoch() == queue.progress().epoch() || !queue.commit(late.epoch(), late.to()));
    } else if (!inFlight.isEmpty()) {
      settle(inFlight.remove(random.nextInt(inFlight.size())).delivery, action < 7);
    }
  }

  private void settle(DeliveredBatch delivery, boolean nack) {
    if (spec.format() == BatchSpec.Format.CHANGES) {
      assertTrue(queue.commit(delivery.epoch(), delivery.to()));
      acknowledged.addAll(unacknowledgedBefore(delivery.to()));
    } else if (nack) {
      queue.nack(delivery.id());
    } else if (queue.ack(delivery.id())) {
      acknowledged.addAll(changesOf(delivery).keySet());
    }
    stale.add(delivery);
  }

  private void checkProgress() {
    assertNull(queue.failure());
    assertEquals("passed", Set.of(), unacknowledgedBefore(queue.progress().position()));
  }

  private void finish() {
    rig.syntax.onMatch(() -> {});
    LogPosition end = region.log().tail().position();
    for (int round = 0; round < 20_000 && queue.progress().position().isBefore(end); round++) {
      while (!inFlight.isEmpty()) {
        settle(inFlight.remove(0).delivery, false);
      }
      if (!poll() && !queue.prefetch()) {
        rig.clock.advance(1000);
      }
    }
    assertEquals(end, queue.progress().position());
    checkProgress();
    queue.close();
    region.cache().sweep();
    region.cache().sweep();
    assertEquals(0, rig.budget.usedBytes());
    assertEquals(0, region.cache().bytes());
  }

  private Map<LogPosition, Long> changesOf(DeliveredBatch delivery) {
    return selected.subMap(delivery.from(), delivery.to());
  }

  private Set<LogPosition> unacknowledgedBefore(LogPosition position) {
    return selected.subMap(start, position).keySet().stream()
        .filter(change -> !acknowledged.contains(change))
        .collect(Collectors.toCollection(HashSet::new));
  }

  private <T> T pick(List<T> from) {
    return from.get(random.nextInt(from.size()));
  }

  @Override
  public void close() throws IOException {
    queue.close();
    rig.close();
  }
}
