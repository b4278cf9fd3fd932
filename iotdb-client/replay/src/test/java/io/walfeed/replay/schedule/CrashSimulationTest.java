package io.walfeed.replay.schedule;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.FeedItem.RangeEvent.Kind;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.Test;

/**
 * Commits in any order, crashes at any step, and restarts with other limits. Each device must get
 * each of its changes once, in source order, and no receipt may be left.
 */
public class CrashSimulationTest {
  private static final int SEEDS = 400;
  private static final int CHANGES = 40;
  private static final int LARGE_ROWS = 1100;
  private static final List<DeviceKey> DEVICES =
      LongStream.range(0, 6).mapToObj(i -> DeviceKey.device("root.db.d" + i)).toList();

  private record Series(RegionStream stream, TableId table, DeviceKey device) {}

  @Test
  public void everyChangeIsAppliedOnceAndInOrder() {
    for (int seed = 0; seed < SEEDS; seed++) {
      Simulation simulation = new Simulation(new Random(seed));
      simulation.runToTheEnd();
      assertEquals("seed " + seed, simulation.expected, simulation.applied);
      assertEquals("seed " + seed, List.of(), simulation.receipts);
    }
  }

  private static final class Simulation {
    final Map<Series, List<Long>> expected = new HashMap<>();
    final Map<Series, List<Long>> applied = new HashMap<>();
    final List<Receipt> receipts = new ArrayList<>();
    private final Map<RegionStream, Checkpoint> progress = new HashMap<>();
    private final List<FeedItem> source = new ArrayList<>();
    private final Random random;

    Simulation(Random random) {
      this.random = random;
      for (long offset = 0; offset < CHANGES; offset++) {
        RegionStream stream = new RegionStream(1, random.nextInt(2), 7);
        ChangeOrigin origin =
            new ChangeOrigin(
                Position.of(stream, 0, offset, 0), Position.of(stream, 0, offset + 1, 0), 1);
        TableId table = new TableId("db", "t" + random.nextInt(2));
        SourceRows rows = random.nextInt(12) == 0 ? null : rows();
        source.add(rows == null ? delete(origin, table) : new FeedItem.Write(origin, table, rows));
        note(expected, origin, table, DeviceKey.ALL_BUCKETS, rows);
      }
    }

    private SourceRows rows() {
      int size = random.nextInt(4) == 0 ? LARGE_ROWS : 1 + random.nextInt(2);
      DeviceKey[] devices = new DeviceKey[size];
      Arrays.setAll(devices, row -> DEVICES.get(random.nextInt(DEVICES.size())));
      return new SourceRows(List.of(), devices, new long[size], List.of());
    }

    private static FeedItem delete(ChangeOrigin origin, TableId table) {
      PointSet points = new PointSet(List.of(), List.of(), List.of(), 0, 1, List.of());
      return new RangeEvent(origin, Kind.DELETE, table.database(), true, table.table(), points);
    }

    private static void note(
        Map<Series, List<Long>> log,
        ChangeOrigin origin,
        TableId table,
        long buckets,
        SourceRows rows) {
      for (DeviceKey device : DEVICES) {
        if ((device.bucket() & buckets) != 0
            && (rows == null || Arrays.asList(rows.devices()).contains(device))) {
          log.computeIfAbsent(new Series(origin.stream(), table, device), any -> new ArrayList<>())
              .add(origin.position().sortKey()[1]);
        }
      }
    }

    void runToTheEnd() {
      for (int crashes = 0; crashes < 8; crashes++) {
        run(random.nextInt(60));
      }
      assertTrue("it is stuck", run(100_000));
    }

    /** Returns whether all was done before the crash. */
    private boolean run(int steps) {
      Scheduler.Limits limits =
          new Scheduler.Limits(
              1 + random.nextInt(9),
              1L << random.nextInt(22),
              1 + random.nextInt(30),
              1 << 20,
              1 << random.nextInt(7));
      Scheduler scheduler = new Scheduler(limits, progress, receipts, List::of);
      int workers = 1 + random.nextInt(4);
      List<TargetTransaction> running = new ArrayList<>();
      int read = 0;
      for (int step = 0; step < steps; step++) {
        switch (random.nextInt(6)) {
          case 0 -> {
            for (int n = random.nextInt(12); n > 0 && read < CHANGES && scheduler.hasRoom(); n--) {
              scheduler.admit(source.get(read++));
            }
          }
          case 1, 2 -> {
            TargetTransaction transaction = running.size() < workers ? scheduler.take() : null;
            if (transaction != null) {
              running.add(transaction);
            }
          }
          case 3, 4 -> {
            if (!running.isEmpty()) {
              TargetTransaction transaction = running.remove(random.nextInt(running.size()));
              // A worker halves a transaction that is refused, and may die in between.
              int parts = transaction.slices().size();
              int cut = random.nextInt(4) == 0 ? random.nextInt(parts) : 0;
              commit(transaction.subRange(0, cut));
              if (steps - step < 5) {
                return false;
              }
              commit(transaction.subRange(cut, parts));
              scheduler.finish(transaction);
            }
          }
          default -> {
            progress.putAll(scheduler.checkpoints());
            receipts.removeIf(r -> !progress.get(r.stream()).position().isBefore(r.next()));
            if (read == CHANGES && scheduler.isIdle()) {
              return true;
            }
          }
        }
      }
      return false;
    }

    private void commit(TargetTransaction transaction) {
      transaction
          .slices()
          .forEach(p -> note(applied, p.origin(), p.table(), p.buckets(), p.rows()));
      receipts.addAll(transaction.receipts());
    }
  }
}
