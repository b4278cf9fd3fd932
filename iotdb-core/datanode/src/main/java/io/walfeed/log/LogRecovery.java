package io.walfeed.log;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.CrashedFileSealer;
import io.walfeed.wal.EntryReader;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.FileLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings a {@link RegionLog} back from its folder, and adds notices for what it may have missed.
 */
final class LogRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(LogRecovery.class);

  /** Sorts after every event that a damaged journal can have held at the same offset. */
  private static final int ITEM_AFTER_LOST_EVENTS = 1 << 30;

  private final RegionLog log;
  private final RetainedFiles files;
  private final RetainedStorage storage;
  private final boolean writesWaitForWal;
  private List<Path> intentsOfLastRun = List.of();
  private long lastLocalIndex;
  private boolean lastWriteMayBeCut;

  LogRecovery(
      RegionLog log, RetainedFiles files, RetainedStorage storage, boolean writesWaitForWal) {
    this.log = log;
    this.files = files;
    this.storage = storage;
    this.writesWaitForWal = writesWaitForWal;
  }

  /** Reads the folder of an earlier run. This must come before IoTDB's own recovery. */
  void readFolder() throws IOException {
    Manifest stored = storage.load();
    log.recovered(stored.retired());
    intentsOfLastRun = EventIntent.leftIn(files.directory());
    long firstVersion = stored.beginning().file();
    Map.Entry<Long, WalFile> last = files.known().tailMap(firstVersion, true).lastEntry();
    long lastVersion = last == null ? firstVersion : last.getKey();
    // If the last file is missing or damaged, this tail stays, so readers reach it and report that.
    log.recoveredTail(new WalTail(lastVersion, Long.MAX_VALUE, WalTail.SEALED, 0));
    try {
      if (last != null) {
        CrashedFileSealer.sealIfOpen(last.getValue(), log.cache());
      }
    } finally {
      for (long version = firstVersion; version <= lastVersion; version++) {
        readEvents(version, stored.eventCount(version));
      }
    }
    if (last != null) {
      LogPosition end = log.range().endOf(last.getValue());
      log.recoveredTail(new WalTail(lastVersion, end.offset(), WalTail.SEALED, (int) end.item()));
      OriginIndex.truncate(files.origins(lastVersion), end.offset());
      lastLocalIndex = log.origins().lastLocalIndex(lastVersion);
      lastWriteMayBeCut = !writesWaitForWal && endsInLocalInsert(firstVersion);
    }
    if (log.events().savedCounts().entrySet().stream()
        .anyMatch(file -> file.getValue() > stored.eventCount(file.getKey()))) {
      storage.markManifestDirty();
    }
    storage.deleteBeforeBeginning();
  }

  /**
   * A separator follows a write that has succeeded. Without one, the replicas may have further
   * entries of that index: the rest of the write, or the next write if this one has failed.
   */
  private boolean endsInLocalInsert(long firstVersion) {
    WalEntry entry = new WalEntry();
    for (WalFile file : files.known().tailMap(firstVersion, true).descendingMap().values()) {
      long start = log.origins().lastSpanStart(file.version());
      long offset = start;
      boolean localInsert = false;
      // A WalFile of its own, so that no reader gets what was cached before IoTDB's recovery.
      WalFile own = new WalFile(file.version(), file.path());
      try (EntryReader reader = new EntryReader(own, log.cache())) {
        for (; reader.read(offset, log.tail(), entry); offset += entry.length()) {
          localInsert = EntryGrammar.isLocalInsert(ByteBuffer.wrap(entry.bytes()), entry.start());
        }
      } catch (IOException e) {
        LOG.debug("Walfeed: cannot read the end of {}; its readers will report it", file.path(), e);
        return true;
      }
      if (offset > start) {
        return localInsert;
      }
    }
    return false;
  }

  /** The run that begins with that file, after the search index that IoTDB has recovered. */
  WalRun nextRun(long version, long lastIndex) {
    return new WalRun(
        version, lastIndex + 1, Math.max(lastIndex, lastLocalIndex), lastWriteMayBeCut);
  }

  /** The highest index of this DataNode's writes in the last run's last file, or 0. */
  long lastLocalIndex() {
    return lastLocalIndex;
  }

  /**
   * If the journal is damaged, adds a notice at the end of its WAL file. A group that has not yet
   * read one of the lost events is before that position, so it will get the notice.
   */
  private void readEvents(long version, long count) {
    try {
      log.events().load(version, count);
    } catch (IOException e) {
      LOG.error(
          "Walfeed: deletes and loads of {} may be lost, and its groups are told so: {}",
          log.name(),
          e.getMessage());
      Path wal = files.wal(version);
      LogPosition end = log.events().endOf(LogPosition.at(version, 0));
      try {
        end = log.range().endOf(new WalFile(version, wal));
      } catch (IOException unreadable) {
        LOG.debug("Walfeed: {} is damaged too; its readers will stop there", wal, unreadable);
      }
      LogPosition position = new LogPosition(version, end.offset(), ITEM_AFTER_LOST_EVENTS);
      long lastWriteMs = wal.toFile().lastModified();
      log.events()
          .addInMemoryOnly(
              new EventJournal.JournaledEvent(position, lastWriteMs, log.unobserved()));
    }
  }

  /** Takes in the files {@code [from, until)}, which IoTDB created while the agent was off. */
  void adoptUnseenFiles(long from, long until, long nowMs) {
    LOG.warn(
        "Walfeed: {} was open while the agent was not running; its groups are told that deletes"
            + " and loads may be missing",
        log.name());
    storage.markLinksMissing();
    storage.flush();
    for (WalFile file : files.known().subMap(from, until).values()) {
      try {
        // IoTDB's recovery treats an empty file as sealed, and gives it no footer.
        if (Files.size(file.path()) < FileLayout.SMALLEST_WITH_ENTRY) {
          CrashedFileSealer.sealIfOpen(file, log.cache());
        }
      } catch (IOException e) {
        LOG.error("Walfeed: cannot seal {}; its readers will stop there", file.path(), e);
      }
    }
    log.record(List.of(log.unobserved()), nowMs);
  }

  /** Journals the notices of the deletes and loads that were under way when the last run ended. */
  void journalUnresolvedIntents(long nowMs) {
    for (Path intent : intentsOfLastRun) {
      if (log.record(EventIntent.noticesOf(intent, log.unobserved()), nowMs)
          && !intent.toFile().delete()) {
        LOG.warn("Walfeed: cannot delete {}, so the next start will repeat its notice", intent);
      }
    }
    intentsOfLastRun = List.of();
  }
}
