package io.walfeed.wal;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A region's changes other than inserts, each at its place among the WAL's entries. Those of one
 * WAL file are {@link CheckedFile} records, appended to a file beside it.
 *
 * <p>The WAL's own delete entries are not used: the host logs some deletes several times, and
 * others not at all.
 */
public final class EventJournal {
  /** An event, and where and when it happened. */
  public record Record(LogPosition position, long arrivalMs, Event event) {
    public Record {
      Objects.requireNonNull(position, "position is missing");
      Objects.requireNonNull(event, "event is missing");
    }

    public LogPosition next() {
      return new LogPosition(position.file(), position.offset(), position.item() + 1);
    }
  }

  private final LongFunction<Path> pathOfVersion;
  private final ConcurrentSkipListMap<LogPosition, Record> records = new ConcurrentSkipListMap<>();
  private final Queue<Record> unsaved = new ConcurrentLinkedQueue<>();

  EventJournal(LongFunction<Path> pathOfVersion) {
    this.pathOfVersion = pathOfVersion;
  }

  public @Nullable Record atOrAfter(LogPosition position) {
    Map.Entry<LogPosition, Record> found = records.ceilingEntry(position);
    return found == null ? null : found.getValue();
  }

  /** The later of that position and the end of the file's events. */
  LogPosition endOf(LogPosition endOfEntries) {
    Record last = lastThrough(endOfEntries.file());
    return last == null ? endOfEntries : LogPosition.max(endOfEntries, last.next());
  }

  /** The last event in that file or an earlier one. */
  @Nullable Record lastThrough(long version) {
    Map.Entry<LogPosition, Record> last = records.lowerEntry(LogPosition.at(version + 1, 0));
    return last == null ? null : last.getValue();
  }

  void add(Record record) {
    records.put(record.position, record);
    unsaved.add(record);
  }

  /** Makes the added records durable. Those that fail are tried again by the next call. */
  synchronized void save() throws IOException {
    for (Record record = unsaved.peek(); record != null; record = unsaved.peek()) {
      if (records.containsKey(record.position)) {
        append(record);
      }
      unsaved.remove();
    }
  }

  private void append(Record record) throws IOException {
    Path path = pathOfVersion.apply(record.position.file());
    try (FileChannel channel = FileChannel.open(path, CREATE, WRITE)) {
      long size = channel.size();
      try {
        CheckedFile.writeFully(channel.position(size), CheckedFile.frame(record));
        channel.force(true);
      } catch (IOException e) {
        channel.truncate(size);
        throw e;
      }
    }
  }

  /** Reads one WAL file's records. If it throws, those before the damage have been read. */
  void load(long version) throws IOException {
    read(pathOfVersion.apply(version), record -> records.put(record.position, record));
  }

  static void read(Path path, Consumer<Record> into) throws IOException {
    if (!Files.exists(path)) {
      return;
    }
    ByteBuffer content = ByteBuffer.wrap(Files.readAllBytes(path));
    try {
      while (content.hasRemaining()) {
        into.accept(CheckedFile.unframe(content, Record.class));
      }
    } catch (IOException e) {
      throw new WalException("the event journal " + path + " is damaged: " + e.getMessage());
    }
  }

  /** For what must be said again at every start, because its file cannot be appended to. */
  void addUnsaved(Record record) {
    records.put(record.position, record);
  }

  synchronized void forgetBefore(long version) {
    records.headMap(LogPosition.at(version, 0)).clear();
  }
}
