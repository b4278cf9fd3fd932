package io.walfeed.log;

import io.walfeed.io.CheckedFile;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalException;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongFunction;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A region's changes other than inserts, each at its place among the WAL's entries. Those of one
 * WAL file are {@link CheckedFile} records, appended to a file beside it. Only the latest stay on
 * the heap: the others are read back a page at a time.
 *
 * <p>The WAL's own delete entries are not used: the host logs some deletes several times, and
 * others not at all.
 */
public final class EventJournal {
  private static final int PAGE_BYTES = 64 << 10;

  /** An event, and where and when it happened. */
  public record Record(LogPosition position, long arrivalMs, Event event) {
    public Record {
      Objects.requireNonNull(position, "position is missing");
      Objects.requireNonNull(event, "event is missing");
    }

    public LogPosition next() {
      return after(position);
    }
  }

  /** Where and when an event happened. */
  record Stamp(LogPosition position, long arrivalMs) {}

  /** Consecutive records of one file. */
  private static final class Page {
    final Path path;
    final long start;
    final long end;
    final Stamp last;
    volatile WeakReference<List<Record>> loaded = new WeakReference<>(null);

    Page(Path path, long start, long end, Stamp last) {
      this.path = path;
      this.start = start;
      this.end = end;
      this.last = last;
    }

    Record atOrAfter(LogPosition position) throws IOException {
      List<Record> records = loaded.get();
      if (records == null) {
        List<Record> read = new ArrayList<>();
        read(path, start, end, (record, recordEnd) -> read.add(record));
        records = read;
        loaded = new WeakReference<>(read);
      }
      for (Record record : records) {
        if (!record.position.isBefore(position)) {
          return record;
        }
      }
      throw new WalException("the event journal " + path + " has been changed");
    }
  }

  private final LongFunction<Path> pathOfVersion;
  private final ConcurrentSkipListMap<LogPosition, Record> recent = new ConcurrentSkipListMap<>();
  private final Queue<Record> unsaved = new ConcurrentLinkedQueue<>();

  /** By the position of their last records. */
  private final ConcurrentSkipListMap<LogPosition, Page> pages = new ConcurrentSkipListMap<>();

  /** By WAL file, how many records have been saved. */
  private final ConcurrentSkipListMap<Long, Long> counts = new ConcurrentSkipListMap<>();

  /** The saved records that are in no page yet, and their bytes in the file. */
  private final ArrayDeque<Record> unpaged = new ArrayDeque<>();

  private long unpagedFile = -1;
  private long unpagedStart;
  private long unpagedEnd;

  EventJournal(LongFunction<Path> pathOfVersion) {
    this.pathOfVersion = pathOfVersion;
  }

  /**
   * The first event from that position on.
   *
   * @throws UncheckedIOException if its file has been damaged since the start
   */
  public @Nullable Record atOrAfter(LogPosition position) {
    // In this order, as a record is in its page before it ceases to be recent.
    Map.Entry<LogPosition, Record> held = recent.ceilingEntry(position);
    Map.Entry<LogPosition, Page> page = pages.ceilingEntry(position);
    // Within a file, what is only recent comes after every page.
    if (page == null || (held != null && held.getKey().file() < page.getKey().file())) {
      return held == null ? null : held.getValue();
    }
    try {
      return page.getValue().atOrAfter(position);
    } catch (IOException e) {
      if (pages.containsKey(page.getKey())) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
      return atOrAfter(position);
    }
  }

  /** It reads no file. */
  public boolean hasAtOrAfter(LogPosition position) {
    return recent.ceilingKey(position) != null || pages.ceilingKey(position) != null;
  }

  /** The later of that position and the end of the file's events. */
  LogPosition endOf(LogPosition endOfEntries) {
    Stamp last = lastThrough(endOfEntries.file());
    return last == null ? endOfEntries : LogPosition.max(endOfEntries, after(last.position));
  }

  /** The last event in that file or an earlier one. */
  @Nullable Stamp lastThrough(long version) {
    Map.Entry<LogPosition, Record> held = recent.lowerEntry(LogPosition.at(version + 1, 0));
    Map.Entry<LogPosition, Page> page = pages.lowerEntry(LogPosition.at(version + 1, 0));
    if (held != null && (page == null || page.getKey().isBefore(held.getKey()))) {
      return new Stamp(held.getKey(), held.getValue().arrivalMs);
    }
    return page == null ? null : page.getValue().last;
  }

  private static LogPosition after(LogPosition event) {
    return new LogPosition(event.file(), event.offset(), event.item() + 1);
  }

  int recordsOnHeap() {
    return recent.size();
  }

  void add(Record record) {
    synchronized (unsaved) {
      recent.put(record.position, record);
      unsaved.add(record);
    }
  }

  boolean isSaved() {
    return unsaved.isEmpty();
  }

  Map<Long, Long> counts() {
    return counts;
  }

  /** Makes the added records durable. Those that fail are tried again by the next call. */
  synchronized void save() throws IOException {
    for (Record first = unsaved.peek(); first != null; first = unsaved.peek()) {
      long version = first.position.file();
      List<Record> ofFile =
          unsaved.stream().takeWhile(next -> next.position.file() == version).toList();
      append(version, ofFile.stream().filter(next -> recent.containsKey(next.position)).toList());
      ofFile.forEach(done -> unsaved.remove());
    }
  }

  private void append(long version, List<Record> records) throws IOException {
    if (records.isEmpty()) {
      return;
    }
    Path path = pathOfVersion.apply(version);
    long[] ends = new long[records.size()];
    // Unlike a channel, this survives an interrupt of the host's thread.
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      long size = file.length();
      try {
        file.seek(size);
        for (int i = 0; i < ends.length; i++) {
          file.write(CheckedFile.frame(records.get(i)).array());
          ends[i] = file.getFilePointer();
        }
        file.getFD().sync();
        if (size == 0) {
          CheckedFile.syncDirectory(path.resolveSibling(""));
        }
      } catch (IOException e) {
        file.setLength(size);
        throw e;
      }
    }
    for (int i = 0; i < ends.length; i++) {
      saved(records.get(i), ends[i]);
    }
  }

  private void saved(Record record, long end) {
    if (record.position.file() != unpagedFile) {
      closePage();
      unpagedFile = record.position.file();
      unpagedStart = 0;
    }
    counts.merge(unpagedFile, 1L, Long::sum);
    unpaged.add(record);
    unpagedEnd = end;
    if (unpagedEnd - unpagedStart >= PAGE_BYTES) {
      closePage();
    }
  }

  private void closePage() {
    Record last = unpaged.peekLast();
    if (last != null) {
      Stamp stamp = new Stamp(last.position, last.arrivalMs);
      pages.put(
          last.position,
          new Page(pathOfVersion.apply(unpagedFile), unpagedStart, unpagedEnd, stamp));
      unpaged.forEach(record -> recent.remove(record.position));
      unpaged.clear();
      unpagedStart = unpagedEnd;
    }
  }

  /**
   * Reads one WAL file's records, of which there must be that many or more. If it throws, those
   * before the damage have been read.
   */
  synchronized void load(long version, long count) throws IOException {
    try {
      read(
          pathOfVersion.apply(version),
          count,
          (record, end) -> {
            recent.put(record.position, record);
            saved(record, end);
          });
    } catch (IOException e) {
      // So that the next start finds the same damage.
      counts.merge(version, count, Math::max);
      throw e;
    }
  }

  /** Gives each record of a file, and where it ends. A file of no records need not exist. */
  static void read(Path path, long count, ObjLongConsumer<Record> into) throws IOException {
    AtomicLong found = new AtomicLong();
    if (count > 0 || Files.exists(path)) {
      read(
          path,
          0,
          path.toFile().length(),
          (record, end) -> {
            found.incrementAndGet();
            into.accept(record, end);
          });
    }
    if (found.get() < count) {
      throw new WalException(
          "the event journal %s is damaged: it has %d of its %d records"
              .formatted(path, found.get(), count));
    }
  }

  private static void read(Path path, long start, long end, ObjLongConsumer<Record> into)
      throws WalException {
    // Unlike a channel, this survives an interrupt, which would pass for damage.
    try (InputStream in = new BufferedInputStream(new FileInputStream(path.toFile()))) {
      in.skipNBytes(start);
      for (long at = start; at < end; ) {
        ByteBuffer frame = CheckedFile.nextFrame(in);
        at += frame.remaining();
        into.accept(CheckedFile.unframe(frame, Record.class), at);
      }
    } catch (IOException e) {
      String state = Files.exists(path) ? " is damaged: " + e.getMessage() : " is missing";
      throw new WalException("the event journal " + path + state);
    }
  }

  /** For what must be said again at every start, because its file cannot be appended to. */
  void addUnsaved(Record record) {
    recent.put(record.position, record);
  }

  /**
   * The files are gone: the records on the heap are saved anew by the next {@link #save}.
   *
   * @return whether others were lost
   */
  synchronized boolean rewriteRemovedFiles() {
    boolean lost = !pages.isEmpty();
    pages.clear();
    counts.clear();
    unpaged.clear();
    unpagedFile = -1;
    synchronized (unsaved) {
      unsaved.clear();
      unsaved.addAll(recent.values());
    }
    return lost;
  }

  /** Call this before their files are deleted. */
  synchronized void forgetBefore(long version) {
    recent.headMap(LogPosition.at(version, 0)).clear();
    pages.headMap(LogPosition.at(version, 0)).clear();
    counts.headMap(version).clear();
    if (unpagedFile < version) {
      unpaged.clear();
      unpagedFile = -1;
    }
  }
}
