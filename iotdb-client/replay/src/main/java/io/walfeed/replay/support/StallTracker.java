package io.walfeed.replay.support;

import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Tracks the open calls to IoTDB and PostgreSQL, so that any thread can tell when one is stuck. */
public final class StallTracker {
  /** A shorter call is not reported as a stall. */
  private static final long STALL_MS = 5_000;

  private final Set<Call> open = ConcurrentHashMap.newKeySet();
  private final LongSupplier clockMs;
  private final Consumer<String> log;

  StallTracker(LongSupplier clockMs, Consumer<String> log) {
    this.clockMs = clockMs;
    this.log = log;
  }

  /** A tracker for calls whose stalls are shown to nobody. */
  public static StallTracker unreported() {
    return new StallTracker(ReplayThreads::monotonicMs, line -> {});
  }

  /** One transaction or request, with all its retries. */
  public final class Call implements AutoCloseable {
    private final String server;
    private final long sinceMs = clockMs.getAsLong();
    private volatile @Nullable String failure;

    private Call(String server) {
      this.server = server;
    }

    /** Logs the cause, unless it is the same as at the previous retry. */
    public void retrying(String cause) {
      if (!cause.equals(failure)) {
        log.accept(server + ": " + cause + "; trying again");
      }
      failure = cause;
    }

    private String cause() {
      return failure == null ? server : server + ": " + failure;
    }

    @Override
    public void close() {
      open.remove(this);
    }
  }

  public Call begin(String server) {
    Call call = new Call(server);
    open.add(call);
    return call;
  }

  public boolean isRetrying() {
    return open.stream().anyMatch(call -> call.failure != null);
  }

  /** Describes the oldest call that is slow or has failed before, by its cause and its duration. */
  public <T> Optional<T> stall(BiFunction<String, Duration, T> describe) {
    long nowMs = clockMs.getAsLong();
    return open.stream()
        .filter(call -> call.failure != null || nowMs - call.sinceMs >= STALL_MS)
        .min(Comparator.comparingLong(call -> call.sinceMs))
        .map(call -> describe.apply(call.cause(), Duration.ofMillis(nowMs - call.sinceMs)));
  }
}
