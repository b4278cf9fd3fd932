package io.walfeed.client;

import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.Random;
import org.junit.Test;

/** The real client against real brokers, under {@link Seeds}. */
public class ClientSimulationTest {
  private static final int SEEDS = 20;
  private static final int STEPS = 1_500;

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
    double happened =
        Seeds.play(
            SEEDS,
            (seed, folder) -> {
              Random random = new Random(seed);
              try (SimulatedCluster cluster =
                  new SimulatedCluster(folder, random, retentionBytes)) {
                int own = scenario.play(cluster, random);
                return Math.min(own, Math.min(cluster.restarts, cluster.network.losses));
              }
            });
    assertTrue("faults, seeks and restarts were too rare: " + happened, happened >= 1);
  }
}
