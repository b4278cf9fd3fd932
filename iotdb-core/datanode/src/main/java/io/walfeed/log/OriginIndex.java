package io.walfeed.log;

import io.walfeed.io.CheckedFile;
import io.walfeed.io.FixedRecordFile;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads where a log's entries came from. So a reader can pass over those of other DataNodes without
 * decompressing them, and replicas can compare their logs. One thread uses it at a time.
 *
 * <pre>
 * N.origins = "WFOR", int version, span*                              by ascending offset
 * span      = long offset, int length, int origin, long firstIndex, long lastIndex,
 *             int reusesIndex, int CRC-32C of the 36 bytes before it
 * </pre>
 *
 * It is written a moment after the WAL, and not synced. Entries whose span is missing or damaged
 * have an unknown origin, so every reader looks at them.
 */
public final class OriginIndex {
  private static final Logger LOG = LoggerFactory.getLogger(OriginIndex.class);
  private static final long HEADER = 0x57464F52_00000001L;
  private static final int SPAN_BYTES = 40;
  private static final int CHECKED_BYTES = SPAN_BYTES - Integer.BYTES;
  private static final int SPANS_READ_AT_ONCE = 128;

  private final RegionLog log;
  private final RetainedFiles files;
  private final SideFileBuffer latest;

  /** The spans that follow the last one returned, with none left out in between. */
  private final ArrayDeque<OriginSpan> ahead = new ArrayDeque<>();

  private LogPosition aheadFrom = LogPosition.ZERO;

  OriginIndex(RegionLog log, RetainedFiles files, SideFileBuffer latest) {
    this.log = log;
    this.files = files;
    this.latest = latest;
  }

  static void append(Path path, List<OriginSpan> spans) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(spans.size() * SPAN_BYTES);
    for (OriginSpan span : spans) {
      int start = bytes.position();
      long offset = span.from().offset();
      bytes.putLong(offset).putInt((int) (span.to().offset() - offset)).putInt(span.origin());
      bytes.putLong(span.firstIndex()).putLong(span.lastIndex()).putInt(span.reusesIndex() ? 1 : 0);
      bytes.putInt(CheckedFile.checksum(bytes.slice(start, CHECKED_BYTES)));
    }
    FixedRecordFile.append(path, HEADER, SPAN_BYTES, bytes.flip());
  }

  /** Drops the spans of entries that a power cut has taken from the WAL file. */
  static void truncate(Path path, long walLength) throws IOException {
    try (FileChannel channel =
        FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      long kept = FixedRecordFile.countBelow(channel, SPAN_BYTES, 0, walLength);
      ByteBuffer last = ByteBuffer.allocate(SPAN_BYTES);
      channel.read(last, Long.BYTES + Math.max(0, kept - 1) * SPAN_BYTES);
      boolean lastIsCut = kept > 0 && last.getLong(0) + last.getInt(Long.BYTES) > walLength;
      channel.truncate(Long.BYTES + (lastIsCut ? kept - 1 : kept) * SPAN_BYTES);
    } catch (NoSuchFileException e) {
      // There is nothing to drop.
    }
  }

  /**
   * The span of the entry at that offset or, at the end of a file, of the next entry. Null if there
   * is none before the tail. It is quick for ascending offsets.
   */
  public @Nullable OriginSpan at(long firstFile, long firstOffset, WalTail tail) {
    long offset = firstOffset;
    for (long file = firstFile; tail.hasEntriesAfter(file, offset); file++) {
      OriginSpan next = firstEndingAfter(file, offset);
      if (next != null) {
        long start = next.from().offset();
        return start <= offset ? next : OriginSpan.unknown(file, offset, start);
      }
      long end = file == tail.file() ? tail.offset() : lengthOf(file);
      if (offset != end) {
        // A reader that is past the end must meet the error for that, so it is not moved on.
        return OriginSpan.unknown(file, offset, offset < end ? end : Long.MAX_VALUE);
      }
      offset = 0;
    }
    return null;
  }

  private long lengthOf(long file) {
    WalFile known = files.known().get(file);
    try {
      return known == null ? Long.MAX_VALUE : log.range().lengthOf(known);
    } catch (IOException damaged) {
      return Long.MAX_VALUE;
    }
  }

  private @Nullable OriginSpan firstEndingAfter(long file, long offset) {
    LogPosition at = LogPosition.at(file, offset);
    if (file != aheadFrom.file() || at.isBefore(aheadFrom)) {
      ahead.clear();
    }
    aheadFrom = at;
    dropPassed();
    if (ahead.isEmpty()) {
      // Memory first: what is dropped from there is on disk by then.
      List<OriginSpan> inMemory = latest.latestSpans(file);
      if (inMemory.isEmpty() || offset < inMemory.get(0).from().offset()) {
        read(file, offset);
        dropPassed();
      }
      if (ahead.isEmpty()) {
        ahead.addAll(inMemory);
        dropPassed();
      }
    }
    return ahead.peek();
  }

  private void dropPassed() {
    while (!ahead.isEmpty() && ahead.element().to().offset() <= aheadFrom.offset()) {
      ahead.remove();
    }
  }

  /** The highest index that a file has of this DataNode's own writes, or 0. */
  long lastLocalIndex(long file) {
    long last = 0;
    for (OriginSpan span = firstEndingAfter(file, 0);
        span != null;
        span = firstEndingAfter(file, span.to().offset())) {
      last = span.origin() == WriteOrigin.LOCAL ? Math.max(last, span.lastIndex()) : last;
    }
    return last;
  }

  /** The offset of an entry near the end of a file: the start of its last saved span, or 0. */
  long lastSpanStart(long file) {
    ahead.clear();
    read(file, Long.MAX_VALUE - 1);
    OriginSpan last = ahead.poll();
    return last == null ? 0 : last.from().offset();
  }

  private void read(long file, long offset) {
    ByteBuffer bytes = ByteBuffer.allocate(SPANS_READ_AT_ONCE * SPAN_BYTES);
    try (FileChannel channel = FileChannel.open(files.origins(file))) {
      if (channel.read(bytes.limit(Long.BYTES), 0) < Long.BYTES || bytes.getLong(0) != HEADER) {
        return;
      }
      long first = Math.max(0, FixedRecordFile.countBelow(channel, SPAN_BYTES, 0, offset + 1) - 1);
      channel.read(bytes.clear(), Long.BYTES + first * SPAN_BYTES);
    } catch (NoSuchFileException e) {
      // The WAL file has no entries, or is from the first release or a run without the agent.
      return;
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot read {}", files.origins(file), e);
      return;
    }
    for (int at = 0; at + SPAN_BYTES <= bytes.position(); at += SPAN_BYTES) {
      ByteBuffer span = bytes.slice(at, SPAN_BYTES);
      if (CheckedFile.checksum(span.slice(0, CHECKED_BYTES)) == span.getInt(CHECKED_BYTES)) {
        ahead.add(decode(file, span));
      }
    }
  }

  private static OriginSpan decode(long file, ByteBuffer span) {
    long offset = span.getLong();
    long end = offset + span.getInt();
    int origin = span.getInt();
    long firstIndex = span.getLong();
    long lastIndex = span.getLong();
    WriteOrigin first = new WriteOrigin(origin, firstIndex, span.getInt() != 0);
    return OriginSpan.ofEntries(file, offset, end, first, lastIndex);
  }
}
