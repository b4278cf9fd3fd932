package io.walfeed.flink;

import static org.apache.flink.util.Preconditions.checkState;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a reader's client on a thread of its own, since the task's thread must not block. It polls
 * one batch ahead, and goes on committing while the task is held up by back pressure.
 */
class Fetcher {
  private static final long CLOSE_WAIT_MS = 5_000;

  private final SourceSettings settings;
  private final String member;
  private final Thread thread;

  // Guarded by this.
  private final List<Cursor> toAssign = new ArrayList<>();
  private final Set<RegionStream> feedStreams = new HashSet<>();
  private @Nullable Set<RegionStream> toPause;
  private @Nullable Collection<Position> toCommit;
  private @Nullable Batch ready;
  private @Nullable Throwable failure;
  private CompletableFuture<Void> available = new CompletableFuture<>();
  private boolean closed;

  /** Only the fetcher's thread sets it. */
  private volatile @Nullable ConsumerSession session;

  Fetcher(SourceSettings settings, String member) {
    this.settings = settings;
    this.member = member;
    thread = new Thread(this::run, "walfeed-" + settings.topic() + "-" + member);
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  synchronized void assign(Collection<Cursor> cursors) {
    toAssign.addAll(cursors);
    cursors.stream().map(Cursor::stream).filter(s -> !s.isHistory()).forEach(feedStreams::add);
    wakeThread();
  }

  /** The streams of the feed that it has been given. */
  synchronized Set<RegionStream> streams() {
    return Set.copyOf(feedStreams);
  }

  /** Pauses those streams, and resumes all others. */
  synchronized void setPaused(Set<RegionStream> streams) {
    toPause = streams;
    wakeThread();
  }

  /** Replaces a commit that has not been sent yet. */
  synchronized void commit(Collection<Position> positions) {
    toCommit = positions;
    wakeThread();
  }

  private void wakeThread() {
    notifyAll();
    ConsumerSession current = session;
    if (current != null) {
      current.wakeup();
    }
  }

  /** The next batch, or null. A failure is thrown after the batches that came before it. */
  synchronized @Nullable Batch take() {
    Batch batch = ready;
    if (batch != null) {
      ready = null;
      notifyAll();
    } else if (failure != null) {
      throw new FlinkRuntimeException(
          "cannot read topic " + settings.topic() + ": " + failure.getMessage(), failure);
    } else if (available.isDone()) {
      available = new CompletableFuture<>();
    }
    return batch;
  }

  /** Completes when {@link #take} may have something, or on {@link #signal}. */
  synchronized CompletableFuture<Void> available() {
    return available;
  }

  void signal() {
    available().complete(null);
  }

  private void run() {
    try {
      while (awaitWork()) {
        step();
      }
      sendCommit();
    } catch (InterruptedException | RuntimeException | Error e) {
      synchronized (this) {
        failure = e;
      }
      signal();
    } finally {
      if (session != null) {
        session.close();
      }
    }
  }

  private synchronized boolean awaitWork() throws InterruptedException {
    while (!closed && toCommit == null && !canPoll()) {
      wait();
    }
    return !closed;
  }

  private synchronized boolean canPoll() {
    return ready == null && (!toAssign.isEmpty() || (session != null && !session.isFinished()));
  }

  private void step() {
    sendCommit();
    if (!canPoll()) {
      return;
    }
    ConsumerSession current = assignWaiting();
    Set<RegionStream> paused = current.history ? null : takePauses();
    if (paused != null) {
      current.setPaused(paused);
    }
    Batch batch = current.poll();
    if (batch != null) {
      synchronized (this) {
        ready = batch;
      }
      signal();
    }
  }

  private synchronized @Nullable Set<RegionStream> takePauses() {
    Set<RegionStream> paused = toPause;
    toPause = null;
    return paused;
  }

  private void sendCommit() {
    Collection<Position> positions;
    synchronized (this) {
      positions = toCommit;
      toCommit = null;
    }
    ConsumerSession current = session;
    if (positions != null && current != null && !current.history) {
      current.commit(positions);
    }
  }

  /**
   * History has a client of its own, which the feed's replaces. One client for both would hold the
   * feed back by the group's record of history, which a restore or another job may have moved.
   */
  private ConsumerSession assignWaiting() {
    ConsumerSession current = session;
    List<Cursor> cursors;
    synchronized (this) {
      cursors = List.copyOf(toAssign);
      toAssign.clear();
    }
    if (cursors.isEmpty()) {
      return Objects.requireNonNull(current);
    }
    boolean history = cursors.get(0).stream().isHistory();
    if (current == null || current.history != history) {
      if (current != null) {
        checkState(current.isFinished(), "history and the feed are assigned together");
        current.close();
      }
      current = new ConsumerSession(settings, member, history);
      session = current;
    }
    current.assign(cursors);
    return current;
  }

  /** Sends the last commit and leaves the group, unless a DataNode makes that take long. */
  void close() throws InterruptedException {
    synchronized (this) {
      closed = true;
      wakeThread();
    }
    try {
      thread.join(CLOSE_WAIT_MS);
    } finally {
      thread.interrupt();
    }
  }
}
