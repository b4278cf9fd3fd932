package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;

import java.io.IOException;

/** Holds a process of the test's own in SIGSTOP. */
public record Freeze(int pid) implements AutoCloseable {
  public Freeze {
    signal("STOP", pid);
  }

  private static void signal(String name, int pid) {
    try {
      assertEquals(
          0, new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid).start().waitFor());
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    signal("CONT", pid);
  }
}
