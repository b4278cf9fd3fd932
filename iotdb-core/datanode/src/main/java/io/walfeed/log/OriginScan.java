package io.walfeed.log;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalTail;
import org.jspecify.annotations.Nullable;

/** Walks the spans and events of a log in order, from a position up to the tail at its creation. */
public final class OriginScan {
  private final RegionLog log;
  private final OriginIndex index;
  private final WalTail tail;
  private LogPosition position;
  private EventJournal.@Nullable JournaledEvent event;

  /** It leaves out what is no longer retained. */
  public OriginScan(RegionLog log, LogPosition from) {
    this.log = log;
    index = log.origins();
    tail = log.tail();
    position = LogPosition.max(from, log.beginning());
    event = log.events().atOrAfter(position);
  }

  public LogPosition end() {
    return tail.position();
  }

  /** The next span that may have changes of that origin, or null. The first may begin earlier. */
  public @Nullable OriginSpan next(int origin) {
    OriginSpan span = next();
    while (span != null && !span.mayBeOf(origin)) {
      span = next();
    }
    return span;
  }

  private @Nullable OriginSpan next() {
    OriginSpan entries = index.at(position.file(), position.offset(), tail);
    EventJournal.JournaledEvent due =
        event != null && event.position().isBefore(end()) ? event : null;
    if (due != null && (entries == null || due.position().isBefore(entries.from()))) {
      position = due.next();
      event = log.events().atOrAfter(position);
      return OriginSpan.ofEvent(due);
    }
    if (entries == null) {
      return null;
    }
    // Events lie between recorded spans, but an unknown one can reach over them.
    if (due != null && due.position().isBefore(entries.to())) {
      LogPosition from = entries.from();
      entries = OriginSpan.unknown(from.file(), from.offset(), due.position().offset());
    }
    LogPosition to = entries.to();
    position = to.offset() == Long.MAX_VALUE ? LogPosition.at(to.file() + 1, 0) : to;
    return entries;
  }
}
