package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Follows each notice with the rows of its range, read by query. The changes after it wait
 * meanwhile, so the rows are at least as new as all that came before them.
 *
 * <p>The notice and its rows all lie at the notice's position, and only the last of them leads past
 * it. So a consumer that dies in between gets the notice and the answer again.
 */
final class NoticeAnswers implements AutoCloseable {
  private static final int REMEMBERED = 16;

  /** For the difference between two DataNodes' clocks. */
  private static final long CLOCK_MARGIN_MS = 1_000;

  private record Answered(HistoryScope scope, long readMs) {}

  private final Function<HistoryScope, HistoryRows> opener;
  private final LongSupplier nodeTimeMs;
  private final long aheadBytes;
  private final Runnable onChange;

  /** What the feed has returned, and polls have not. The first may be the notice being answered. */
  private final Deque<Change> waiting = new ArrayDeque<>();

  /** One load gives a notice in each region that it reaches, and one answer serves them all. */
  private final Deque<Answered> answered = new ArrayDeque<>();

  private @Nullable Answer answer;

  private final class Answer {
    final Notice notice;
    final Answered scope;
    final HistoryRows rows;
    final HistoryRead read;

    /** Kept back until it is known whether it is the last. */
    Change latest;

    Answer(Notice notice) {
      this.notice = notice;
      scope = new Answered(HistoryScope.of(notice), nodeTimeMs.getAsLong());
      rows = opener.apply(scope.scope);
      read =
          new HistoryRead(rows, 0, HistoryPart.COUNT - 1, LogPosition.ZERO, aheadBytes, onChange);
      latest = notice;
    }

    Change placed(Change change, LogPosition next) {
      long epoch = notice.position().epoch();
      return change instanceof Insert insert
          ? insert.movedTo(notice.stream(), epoch, notice.start(), next)
          : notice.endingAt(next);
    }
  }

  NoticeAnswers(
      Function<HistoryScope, HistoryRows> opener,
      LongSupplier nodeTimeMs,
      long aheadBytes,
      Runnable onChange) {
    this.opener = opener;
    this.nodeTimeMs = nodeTimeMs;
    this.aheadBytes = aheadBytes;
    this.onChange = onChange;
  }

  synchronized boolean isIdle() {
    return waiting.isEmpty();
  }

  synchronized void add(List<Change> changes) {
    waiting.addAll(changes);
  }

  /** Drops what waits in streams that have since been moved by a seek. */
  synchronized void dropMoved(Map<RegionStream, Position> own) {
    Change first = waiting.peek();
    waiting.removeIf(
        change -> {
          Position now = own.get(change.stream());
          return now != null && now.epoch() != change.position().epoch();
        });
    if (waiting.peek() != first) {
      endAnswer();
      onChange.run();
    }
  }

  /** What can be returned now, which may be nothing. */
  synchronized List<Change> take() {
    List<Change> ready = new ArrayList<>();
    for (Change next = waiting.peek(); next != null; next = waiting.peek()) {
      if (answer == null && next instanceof Notice notice && needsAnswer(notice)) {
        if (!ready.isEmpty()) {
          // They must have been handed out before the query begins.
          break;
        }
        answer = new Answer(notice);
      }
      if (answer == null) {
        ready.add(next);
      } else if (!takeRows(answer, ready)) {
        break;
      }
      waiting.remove();
    }
    return ready;
  }

  private boolean needsAnswer(Notice notice) {
    HistoryScope scope = HistoryScope.of(notice);
    // The reader of any other notice erases its range, and so needs the rows each time.
    boolean repeats =
        notice.kind() == Notice.Kind.LOAD
            && !notice.isTopicChange()
            && answered.stream()
                .anyMatch(
                    one ->
                        one.readMs > notice.arrivalMs() + CLOCK_MARGIN_MS
                            && one.scope.covers(scope));
    return notice.startTime() <= notice.endTime() && !repeats;
  }

  /** Returns whether the answer is complete. */
  private boolean takeRows(Answer open, List<Change> ready) {
    try {
      for (Insert rows : open.read.take()) {
        ready.add(open.placed(open.latest, open.notice.start()));
        open.latest = rows;
      }
    } catch (WalfeedException e) {
      // The next poll begins this answer again.
      endAnswer();
      throw e;
    }
    if (!open.read.isFinished()) {
      return false;
    }
    ready.add(open.placed(open.latest, open.notice.end()));
    answered.addFirst(open.scope);
    if (answered.size() > REMEMBERED) {
      answered.removeLast();
    }
    endAnswer();
    return true;
  }

  /** Where each stream that has a waiting change stands. */
  synchronized Map<RegionStream, Position> positions() {
    Map<RegionStream, Position> first = new HashMap<>();
    waiting.forEach(change -> first.computeIfAbsent(change.stream(), any -> change.position()));
    return first;
  }

  private void endAnswer() {
    if (answer != null) {
      answer.read.close();
      answer.rows.close();
      answer = null;
    }
  }

  @Override
  public synchronized void close() {
    endAnswer();
  }
}
