package io.walfeed.queue;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class SimulationTest {
  private static final int SEEDS = Integer.getInteger("walfeed.seeds", 1000);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  @Test
  public void nothingIsLostOrReorderedInAnyHistory() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      Path own = folder.newFolder().toPath();
      try (Simulation simulation = new Simulation(own, seed)) {
        simulation.run();
      } catch (AssertionError | IOException | RuntimeException e) {
        throw new AssertionError("seed " + seed + ": " + e, e);
      }
      MoreFiles.deleteRecursively(own, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
