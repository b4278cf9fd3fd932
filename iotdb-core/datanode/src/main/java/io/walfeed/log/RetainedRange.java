package io.walfeed.log;

import io.walfeed.log.ArrivalIndex.ArrivalMark;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.SegmentFile;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** Answers questions about what a region retains at one moment. Most methods read the disk. */
public final class RetainedRange {
  private final RegionLog log;
  private final RetainedFiles files;
  private final RetainedStart start;
  private final WalTail tail;

  RetainedRange(RegionLog log, RetainedFiles files, RetainedStart start) {
    this.log = log;
    this.files = files;
    this.start = start;
    this.tail = log.tail();
  }

  public Path directory() {
    return files.directory();
  }

  /** The files that may be evicted, oldest first. */
  public Collection<WalFile> sealedFiles() {
    return files.known().headMap(tail.file(), false).values();
  }

  /** Whether everything from that position to the tail is retained. */
  public boolean isCompleteFrom(LogPosition position) {
    return !position.isBefore(start.completeFrom());
  }

  /** Whether everything that arrived from then on is retained. */
  public boolean isCompleteSince(long timeMs) {
    return timeMs >= start.completeSinceMs();
  }

  public long diskBytes() {
    return files.known().values().stream().mapToLong(this::diskBytes).sum();
  }

  public long diskBytes(WalFile file) {
    if (file.diskBytes != WalFile.UNKNOWN) {
      return file.diskBytes;
    }
    long bytes =
        file.path().toFile().length()
            + files.arrivals(file.version()).toFile().length()
            + files.origins(file.version()).toFile().length()
            + files.events(file.version()).toFile().length()
            + files.checksums(file.version()).toFile().length();
    if (file.version() < tail.file()) {
      file.diskBytes = bytes;
    }
    return bytes;
  }

  /**
   * The uncompressed bytes between that position and the tail. A damaged file counts by its size.
   */
  public long bytesAfter(LogPosition position) {
    long bytes = 0;
    for (WalFile file : files.known().subMap(0L, true, tail.file(), true).values()) {
      if (file.version() >= position.file()) {
        long skipped = file.version() == position.file() ? position.offset() : 0;
        try {
          bytes += Math.max(0, lengthOf(file) - skipped);
        } catch (IOException e) {
          bytes += diskBytes(file);
        }
      }
    }
    return bytes;
  }

  /** When the first change at or after that position arrived; 0 if there is none, or no record. */
  public long arrivalAt(LogPosition position) throws IOException {
    EventJournal.JournaledEvent event = eventAtOrAfter(position);
    for (WalFile file : files.known().tailMap(position.file(), true).values()) {
      long offset = file.version() == position.file() ? position.offset() : 0;
      if (file.version() <= tail.file() && offset < lengthOf(file)) {
        long entry = log.arrivals(file.version()).timeOf(offset);
        return event == null ? entry : Math.min(entry, event.arrivalMs());
      }
    }
    return event == null ? 0 : event.arrivalMs();
  }

  /** The position of the first change that arrived at that time or later, or the tail. */
  public LogPosition firstAtOrAfter(long timeMs) throws IOException {
    // The search reads the arrival indexes on disk, so bring them up to date.
    log.flush();
    LogPosition found = tail.position();
    long newestEarlier = newestFileBegunBefore(timeMs);
    for (WalFile file : files.known().values()) {
      LogPosition entry =
          file.version() < newestEarlier
              ? firstMarkAtOrAfter(file, timeMs)
              : firstEntryAtOrAfter(file, timeMs);
      if (entry != null) {
        found = LogPosition.min(found, entry);
        break;
      }
    }
    // Events precede the entry at their offset. Start at the first new one, or after the old ones.
    for (EventJournal.JournaledEvent event = eventAtOrAfter(start.beginning());
        event != null && !found.isBefore(event.position());
        event = eventAtOrAfter(event.next())) {
      if (event.arrivalMs() >= timeMs) {
        found = event.position();
        break;
      }
      found = LogPosition.max(found, event.next());
    }
    return LogPosition.max(found, start.beginning());
  }

  private EventJournal.@Nullable JournaledEvent eventAtOrAfter(LogPosition position)
      throws IOException {
    try {
      return log.events().atOrAfter(position);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private long newestFileBegunBefore(long timeMs) throws IOException {
    for (long version : files.known().descendingKeySet()) {
      ArrivalMark first = log.arrivals(version).firstAtOrAfter(0);
      if (first != null && first.timeMs() < timeMs) {
        return version;
      }
    }
    return 0;
  }

  /**
   * Searches an older file, which can match only if the clock was set back. Its damage is ignored,
   * because a seek is how a group gets past damage.
   */
  private @Nullable LogPosition firstMarkAtOrAfter(WalFile file, long timeMs) {
    try {
      ArrivalMark mark = log.arrivals(file.version()).firstAtOrAfter(timeMs);
      return mark == null ? null : LogPosition.at(file.version(), mark.offset());
    } catch (IOException damaged) {
      return null;
    }
  }

  private @Nullable LogPosition firstEntryAtOrAfter(WalFile file, long timeMs) throws IOException {
    ArrivalIndex index = log.arrivals(file.version());
    ArrivalMark mark = index.firstAtOrAfter(timeMs);
    if (mark != null) {
      return LogPosition.at(file.version(), mark.offset());
    }
    // After a crash, or a run without the agent, marks may be missing. Then err on the early side.
    if (file.version() < tail.file()
        && Files.getLastModifiedTime(file.path()).toMillis() >= timeMs
        && lengthOf(file) > 0) {
      ArrivalMark last = index.last();
      if (last == null || wasSealedAfterCrash(file)) {
        return LogPosition.at(file.version(), last == null ? 0 : last.offset());
      }
    }
    return null;
  }

  private boolean wasSealedAfterCrash(WalFile file) throws IOException {
    try (SegmentFile segments = log.cache().open(file)) {
      return segments.isRepaired();
    }
  }

  /** No change in a sealed file arrived later than this. */
  long lastArrivalIn(WalFile file) throws IOException {
    ArrivalMark mark = log.arrivals(file.version()).last();
    long entry = mark != null ? mark.timeMs() : 0;
    if (mark == null
        && LogPosition.max(start.beginning(), LogPosition.at(file.version(), 0)).offset()
            < lengthOf(file)) {
      entry = file.path().toFile().lastModified();
    }
    EventJournal.EventTime event = log.events().lastThrough(file.version());
    return Math.max(entry, event == null ? 0 : event.arrivalMs());
  }

  /** The position after a sealed file's last entry and event. */
  public LogPosition endOf(WalFile file) throws IOException {
    return log.events().endOf(LogPosition.at(file.version(), lengthOf(file)));
  }

  long lengthOf(WalFile file) throws IOException {
    if (file.version() == tail.file() && tail.physicalEnd() != WalTail.SEALED) {
      return tail.offset();
    }
    if (file.sealedLength() != WalFile.UNKNOWN) {
      return file.sealedLength();
    }
    try (SegmentFile segments = log.cache().open(file)) {
      return segments.sealedLength();
    }
  }

  @Override
  public String toString() {
    long since = start.completeSinceMs();
    return log.name()
        + " retains "
        + start.beginning()
        + " to "
        + tail.position()
        + (since > 0 ? ", which arrived since " + Instant.ofEpochMilli(since) : "");
  }
}
