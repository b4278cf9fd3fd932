package io.walfeed.log;

import io.walfeed.common.StoredAs;
import io.walfeed.io.CheckedFile;
import io.walfeed.io.DurableFiles;
import io.walfeed.io.StoredPosition;
import io.walfeed.wal.WalException;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A file {@code N.events}: a {@link CheckedFile} record for each event among the entries of WAL
 * file N. It uses no channels, because an interrupt closes those, which would look like damage.
 */
record EventFile(Path path) {
  /** It has no origin for an event of this DataNode, and no index if the event has none. */
  private record StoredRecord(
      @StoredAs("position") StoredPosition position,
      @StoredAs("arrivalMs") long arrivalMs,
      @StoredAs("event") StoredEvent event,
      @StoredAs("origin") @Nullable Integer origin,
      @StoredAs("index") @Nullable Long index,
      @StoredAs("reusesIndex") @Nullable Boolean reusesIndex) {
    StoredRecord {
      Objects.requireNonNull(position, "position is missing");
      Objects.requireNonNull(event, "event is missing");
    }

    static StoredRecord of(EventJournal.JournaledEvent record) {
      WriteOrigin origin = record.origin();
      return new StoredRecord(
          StoredPosition.of(record.position()),
          record.arrivalMs(),
          StoredEvent.of(record.event()),
          origin.node() == WriteOrigin.LOCAL ? null : origin.node(),
          origin.index() == WriteOrigin.NO_INDEX ? null : origin.index(),
          origin.reusesIndex() ? true : null);
    }

    EventJournal.JournaledEvent toRecord() {
      WriteOrigin from =
          new WriteOrigin(
              Objects.requireNonNullElse(origin, WriteOrigin.LOCAL),
              Objects.requireNonNullElse(index, WriteOrigin.NO_INDEX),
              Boolean.TRUE.equals(reusesIndex));
      return new EventJournal.JournaledEvent(
          position.toPosition(), arrivalMs, event.toEvent(), from);
    }
  }

  /** Appends and syncs all of the records or none, and returns where each ends in the file. */
  long[] append(List<EventJournal.JournaledEvent> records) throws IOException {
    long[] ends = new long[records.size()];
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      long size = file.length();
      try {
        file.seek(size);
        for (int i = 0; i < ends.length; i++) {
          file.write(CheckedFile.frame(StoredRecord.of(records.get(i))));
          ends[i] = file.getFilePointer();
        }
        file.getFD().sync();
        if (size == 0) {
          DurableFiles.syncDirectory(path.resolveSibling(""));
        }
      } catch (IOException e) {
        file.setLength(size);
        throw e;
      }
    }
    return ends;
  }

  /** Gives each record and where it ends. If none is expected, the file need not exist. */
  void readAll(long atLeast, ObjLongConsumer<EventJournal.JournaledEvent> into)
      throws WalException {
    long found = atLeast > 0 || Files.exists(path) ? read(0, path.toFile().length(), into) : 0;
    if (found < atLeast) {
      throw failure("is damaged: it has " + found + " of its " + atLeast + " records");
    }
  }

  /** Gives the records between two indexes of the file, and returns their number. */
  long read(long start, long end, ObjLongConsumer<EventJournal.JournaledEvent> into)
      throws WalException {
    try (InputStream in = new BufferedInputStream(new FileInputStream(path.toFile()))) {
      in.skipNBytes(start);
      long count = 0;
      for (long at = start; at < end; count++) {
        ByteBuffer frame = CheckedFile.nextFrame(in);
        at += frame.remaining();
        into.accept(CheckedFile.unframe(frame, StoredRecord.class).toRecord(), at);
      }
      return count;
    } catch (IOException e) {
      throw failure(Files.exists(path) ? "is damaged: " + e.getMessage() : "is missing");
    }
  }

  WalException failure(String state) {
    return new WalException("the event journal " + path + " " + state);
  }
}
