package io.walfeed.replay.attempt;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.source.FakeSource;
import io.walfeed.replay.source.FakeSource.Log;
import io.walfeed.replay.support.FatalException;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.Test;

/**
 * Runs a replay again and again, with crashes at any commit and with mishaps between the runs.
 * "Caught up" must mean that the target has every write that IoTDB has.
 */
public class AttemptSimulationTest {
  private static final int SEEDS = 200;
  private static final int ROUNDS = 15;

  private Random random;
  private FakeSource source;
  private FakeTarget target;
  private FakeTarget.Data backup;
  private int nextNode;
  private int gaps;

  /**
   * Moving the group before the replay has seen a restored stream would hide what was rewritten.
   */
  private boolean nodeRestored;

  @Test
  public void caughtUpMeansCompleteAndAGapStaysUntilItIsFilled() throws Exception {
    simulate(true);
    assertTrue("only " + gaps + " gaps", gaps > SEEDS);
  }

  @Test
  public void whatLosesNothingIsNoGap() throws Exception {
    simulate(false);
  }

  private void simulate(boolean lossy) throws Exception {
    for (int seed = 0; seed < SEEDS; seed++) {
      random = new Random(seed);
      source = new FakeSource();
      target = new FakeTarget();
      backup = null;
      nextNode = 3;
      nodeRestored = false;
      source.addRegion(1);
      replay(false).catchUp();
      try {
        for (int round = 0; round < ROUNDS; round++) {
          round(lossy);
        }
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
      }
    }
  }

  private SteppedReplay replay(boolean copyExisting) {
    SteppedReplay replay = new SteppedReplay(source, target, random);
    replay.config.copyExisting = copyExisting;
    return replay;
  }

  private void round(boolean lossy) throws Exception {
    for (int event = random.nextInt(12); event > 0; event--) {
      if (lossy && !nodeRestored && random.nextInt(6) == 0) {
        mishap();
      } else {
        ordinaryEvent();
      }
    }
    target.crashes = () -> random.nextInt(25) == 0;
    try {
      if (!replay(false).tryToCatchUp()) {
        return;
      }
    } catch (FatalException gap) {
      assertTrue(gap.getMessage(), lossy && gap.getMessage().contains("has a gap"));
      gaps++;
      ordinaryEvent();
      target.crashes = () -> false;
      assertThrows(FatalException.class, () -> replay(false).catchUp());
      target.crashes = () -> random.nextInt(25) == 0;
      while (!replay(true).tryToCatchUp()) {
        ordinaryEvent();
      }
    }
    Set<Long> lacking = new HashSet<>(source.stored.keySet());
    lacking.removeAll(target.data.rows);
    assertTrue("caught up without " + lacking, lacking.isEmpty());
    nodeRestored = false;
    if (random.nextInt(3) == 0) {
      backup = target.data.backUp();
    }
  }

  private <T> T anyOf(List<T> all) {
    return all.get(random.nextInt(all.size()));
  }

  private Log anyLog() {
    return source.served().isEmpty() ? source.addRegion(1) : anyOf(source.served());
  }

  private void ordinaryEvent() {
    Log log = anyLog();
    switch (random.nextInt(16)) {
      case 0 -> source.addRegion(anyOf(List.copyOf(source.nodes)));
      case 1 -> source.nodes.add(nextNode++);
      case 2 -> log.beginning = log.committed;
      case 3 -> log.gone = log.committed == log.writes.size();
      default -> source.write(log, random.nextBoolean());
    }
  }

  private void mishap() {
    Log log = anyLog();
    switch (random.nextInt(7)) {
      case 0, 1 -> target.data = backup == null ? target.data : backup.backUp();
      case 2 -> source.groupExists = false;
      case 3 -> log.move(random.nextBoolean() ? log.writes.size() : log.beginning);
      case 4 -> {
        // A backup from another epoch has that epoch, which the fake does not keep.
        Checkpoint checkpoint = target.data.checkpoints.get(log.id);
        if (checkpoint != null && checkpoint.epoch() == log.epoch) {
          source.cutBack(log, log.start + random.nextInt(log.writes.size() - log.start + 1));
          nodeRestored = true;
          // Nothing can tell a target's backup that its stream was rewritten since.
          backup = null;
        }
      }
      default -> {
        int node = anyOf(List.copyOf(source.nodes));
        // A node that neither the target nor the agents have a record of cannot be missed.
        boolean record = random.nextBoolean() || !target.data.nodes.containsKey(node);
        if (node != 1 && source.groupExists) {
          source.remove(node, record);
          // Nor can a backup tell what a node that has left had sent since.
          backup = null;
        }
      }
    }
  }
}
