package io.walfeed.client;

import static org.junit.Assert.assertTrue;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.util.Random;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.slf4j.LoggerFactory;

/**
 * The real client against real brokers, under seeds. {@code -Dwalfeed.seeds=N} tries more of them,
 * and {@code -Dwalfeed.firstSeed=N} starts at another.
 */
public class ClientSimulationTest {
  private static final int FIRST_SEED = Integer.getInteger("walfeed.firstSeed", 0);
  private static final int SEEDS = Integer.getInteger("walfeed.seeds", 20);
  private static final int STEPS = 1_500;

  private final Logger log = (Logger) LoggerFactory.getLogger("io.walfeed");
  private final Level usualLevel = log.getLevel();

  /** Each of thousands of lost connections would get a line. */
  @Before
  public void logOnlyErrors() {
    log.setLevel(Level.ERROR);
  }

  @After
  public void logAsUsual() {
    log.setLevel(usualLevel);
  }

  private interface Scenario {
    /** Returns how often the rarest thing that it is about has happened. */
    int play(SimulatedCluster cluster, Random random) throws IOException;
  }

  @Test
  public void membersThatComeGoAndSeekSkipNothingAndRepeatNothingCommitted() throws Exception {
    playSeeds(
        "-1",
        (cluster, random) -> {
          GroupSimulation simulation = new GroupSimulation(cluster, random);
          simulation.run(STEPS);
          return Math.min(simulation.moves, simulation.deliveries);
        });
  }

  @Test
  public void storedPositionsGiveEachChangeOnceThoughNoCommittedWalIsKept() throws Exception {
    playSeeds(
        "0",
        (cluster, random) -> {
          ExactlyOnceSimulation simulation = new ExactlyOnceSimulation(cluster, random);
          simulation.run(STEPS);
          return simulation.starts;
        });
  }

  @Test
  public void membersThatShareAFencedStoreGiveItEachChangeOnce() throws Exception {
    playSharedStore(false);
  }

  @Test
  public void soDoMembersThatTakeRegionsFromEachOther() throws Exception {
    playSharedStore(true);
  }

  private void playSharedStore(boolean manual) throws IOException {
    playSeeds(
        "0",
        (cluster, random) -> {
          SharedStoreSimulation simulation = new SharedStoreSimulation(cluster, random, manual);
          simulation.run(2 * STEPS);
          return simulation.store.refused;
        });
  }

  private void playSeeds(String retentionBytes, Scenario scenario) throws IOException {
    int happened = 0;
    for (int seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      Random random = new Random(seed);
      TemporaryFolder folder = LiveRegion.quickFolder();
      folder.create();
      try (SimulatedCluster cluster =
          new SimulatedCluster(folder.getRoot().toPath(), random, retentionBytes)) {
        int own = scenario.play(cluster, random);
        happened += Math.min(own, Math.min(cluster.restarts, cluster.network.losses));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
      } finally {
        folder.delete();
      }
    }
    assertTrue("faults, seeks and restarts were too rare: " + happened, happened >= SEEDS);
  }
}
