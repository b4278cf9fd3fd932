package io.walfeed.client;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.rules.TemporaryFolder;
import org.slf4j.LoggerFactory;

/**
 * Plays a simulation under several seeds. {@code -Dwalfeed.seeds=N} tries more of them, and {@code
 * -Dwalfeed.firstSeed=N} starts at another.
 */
final class Seeds {
  private static final int FIRST = Integer.getInteger("walfeed.firstSeed", 0);

  interface Run {
    /** Returns how often the rarest thing that it is about has happened. */
    int play(int seed, Path emptyFolder) throws IOException;
  }

  private Seeds() {}

  /** Returns the mean of the runs' results. */
  static double play(int usualCount, Run run) throws IOException {
    int count = Integer.getInteger("walfeed.seeds", usualCount);
    Logger log = (Logger) LoggerFactory.getLogger("io.walfeed");
    Level usualLevel = log.getLevel();
    // Each of thousands of lost connections would get a line.
    log.setLevel(Level.ERROR);
    try {
      long happened = 0;
      for (int seed = FIRST; seed < FIRST + count; seed++) {
        happened += playOne(seed, run);
      }
      return (double) happened / count;
    } finally {
      log.setLevel(usualLevel);
    }
  }

  private static int playOne(int seed, Run run) throws IOException {
    TemporaryFolder folder = LiveRegion.quickFolder();
    folder.create();
    try {
      return run.play(seed, folder.getRoot().toPath());
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("with -Dwalfeed.firstSeed=" + seed + ": " + e.getMessage(), e);
    } finally {
      folder.delete();
    }
  }
}
