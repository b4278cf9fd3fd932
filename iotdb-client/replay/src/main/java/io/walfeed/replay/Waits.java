package io.walfeed.replay;

import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The calls to a server that are under way, so that any thread can tell when work is stuck. */
final class Waits {
  /** Shorter waits are ordinary work. */
  private static final long STALL_MS = 5_000;

  private final Set<Wait> open = ConcurrentHashMap.newKeySet();
  private final LongSupplier clockMs;
  private final Consumer<String> log;

  Waits(LongSupplier clockMs, Consumer<String> log) {
    this.clockMs = clockMs;
    this.log = log;
  }

  /** One transaction or request, with all its retries. */
  final class Wait implements AutoCloseable {
    private final String server;
    private final long sinceMs = clockMs.getAsLong();
    private volatile @Nullable String failure;

    private Wait(String server) {
      this.server = server;
    }

    /** Each new cause is logged once. */
    void retrying(String cause) {
      if (!cause.equals(failure)) {
        log.accept(server + ": " + cause + "; trying again");
      }
      failure = cause;
    }

    @Override
    public void close() {
      open.remove(this);
    }
  }

  Wait begin(String server) {
    Wait wait = new Wait(server);
    open.add(wait);
    return wait;
  }

  boolean isRetrying() {
    return open.stream().anyMatch(wait -> wait.failure != null);
  }

  /** The oldest wait that is long, or has failed before. */
  Optional<Replay.Stall> stall() {
    long nowMs = clockMs.getAsLong();
    return open.stream()
        .filter(wait -> wait.failure != null || nowMs - wait.sinceMs >= STALL_MS)
        .min(Comparator.comparingLong(wait -> wait.sinceMs))
        .map(
            wait ->
                new Replay.Stall(
                    wait.failure == null ? wait.server : wait.server + ": " + wait.failure,
                    Duration.ofMillis(nowMs - wait.sinceMs)));
  }
}
