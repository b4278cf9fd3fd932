package io.walfeed.queue;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import io.walfeed.log.OriginIndex;
import io.walfeed.log.OriginSpan;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalTail;

/** Finds the entries that may be in a {@link StreamScope}, without reading any. */
final class ScopeCursor {
  private final OriginIndex origins;
  private final StreamScope scope;

  // The entries that were last found.
  private long file = -1;
  private long from;
  private long until;

  ScopeCursor(RegionLog log, StreamScope scope) {
    this.origins = log.origins();
    this.scope = scope;
  }

  /** Whether {@link #find} has just found the entry at that place. */
  boolean isFound(long entryFile, long offset) {
    return entryFile == file && offset >= from && offset < until;
  }

  /** The first entry from that place on that has to be read, or else the tail. */
  LogPosition find(long firstFile, long firstOffset, WalTail tail) {
    LogPosition at = LogPosition.at(firstFile, firstOffset);
    while (true) {
      LogPosition next = scope.skipFrom(LogPosition.ofRow(at.file(), at.offset(), 0));
      if (next.file() == at.file() && next.offset() == at.offset()) {
        OriginSpan span = origins.at(at.file(), at.offset(), tail);
        if (span == null) {
          return LogPosition.at(tail.file(), tail.offset());
        }
        if (span.from().file() != at.file()) {
          next = span.from();
        } else if (span.mayBeOf(scope.origin())) {
          return found(at.file(), at.offset(), span.to());
        } else {
          next = span.to();
        }
      }
      at = next;
    }
  }

  private LogPosition found(long entryFile, long offset, LogPosition spanEnd) {
    file = entryFile;
    from = offset;
    RangeSet<LogPosition> skipped =
        scope.skipped().subRangeSet(Range.closedOpen(LogPosition.at(file, from + 1), spanEnd));
    until = (skipped.isEmpty() ? spanEnd : skipped.span().lowerEndpoint()).offset();
    return LogPosition.at(file, from);
  }
}
