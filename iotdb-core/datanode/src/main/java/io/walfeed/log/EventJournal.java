package io.walfeed.log;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A region's changes other than inserts, each at its position among the WAL's entries. Those of one
 * WAL file are saved in an {@link EventFile}. Only the latest stay on the heap: the others are read
 * back a page at a time.
 *
 * <p>The WAL's own delete entries are not used: IoTDB logs some deletes several times, and others
 * not at all.
 */
public final class EventJournal {
  private static final int PAGE_BYTES = 64 << 10;

  /** An event, and where and when it happened. */
  public record JournaledEvent(
      LogPosition position, long arrivalMs, Event event, WriteOrigin origin) {
    JournaledEvent(LogPosition position, long arrivalMs, Event event) {
      this(position, arrivalMs, event, WriteOrigin.UNINDEXED);
    }

    public LogPosition next() {
      return after(position);
    }
  }

  /** Where and when an event happened. */
  record EventTime(LogPosition position, long arrivalMs) {}

  /** Consecutive saved records of one file, which the garbage collector may drop from the heap. */
  private static final class EventPage {
    final EventFile file;
    final long start;
    final long end;
    final EventTime last;
    volatile WeakReference<List<JournaledEvent>> loaded = new WeakReference<>(null);

    EventPage(EventFile file, long start, long end, EventTime last) {
      this.file = file;
      this.start = start;
      this.end = end;
      this.last = last;
    }

    JournaledEvent atOrAfter(LogPosition position) throws IOException {
      List<JournaledEvent> records = loaded.get();
      if (records == null) {
        List<JournaledEvent> read = new ArrayList<>();
        file.read(start, end, (record, recordEnd) -> read.add(record));
        records = read;
        loaded = new WeakReference<>(read);
      }
      for (JournaledEvent record : records) {
        if (!record.position.isBefore(position)) {
          return record;
        }
      }
      throw file.failure("was changed while the DataNode ran");
    }
  }

  private final LongFunction<Path> pathOfVersion;

  /** The records that are in no page, saved or not. */
  private final ConcurrentSkipListMap<LogPosition, JournaledEvent> recent =
      new ConcurrentSkipListMap<>();

  /** The events that mark where a topic was altered. They are few, and all stay on the heap. */
  private final ConcurrentSkipListMap<LogPosition, Event.TopicChange> topicChanges =
      new ConcurrentSkipListMap<>();

  private final Queue<JournaledEvent> unsaved = new ConcurrentLinkedQueue<>();

  /** Guards adding to {@link #unsaved}. Unlike this object's monitor, it is not held across I/O. */
  private final Object unsavedLock = new Object();

  /** By the position of their last records. */
  private final ConcurrentSkipListMap<LogPosition, EventPage> pages = new ConcurrentSkipListMap<>();

  /** By WAL file, how many records have been saved. */
  private final ConcurrentSkipListMap<Long, Long> counts = new ConcurrentSkipListMap<>();

  /** The saved records that are in no page yet, and their bytes in the file. */
  private final ArrayDeque<JournaledEvent> unpaged = new ArrayDeque<>();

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
  public @Nullable JournaledEvent atOrAfter(LogPosition position) {
    // Look in this order: a record is put in its page before it is removed from the recent ones.
    Map.Entry<LogPosition, JournaledEvent> inMemory = recent.ceilingEntry(position);
    Map.Entry<LogPosition, EventPage> page = pages.ceilingEntry(position);
    // Within one WAL file, the records that are in no page come after all pages.
    if (page == null || (inMemory != null && inMemory.getKey().file() < page.getKey().file())) {
      return inMemory == null ? null : inMemory.getValue();
    }
    try {
      return page.getValue().atOrAfter(position);
    } catch (IOException e) {
      if (pages.containsKey(page.getKey())) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
      // The file was evicted meanwhile.
      return atOrAfter(position);
    }
  }

  /** Whether {@link #atOrAfter} would find an event. This reads no file. */
  public boolean hasAtOrAfter(LogPosition position) {
    return recent.ceilingKey(position) != null || pages.ceilingKey(position) != null;
  }

  /** The later of that position and the end of the file's events. */
  LogPosition endOf(LogPosition endOfEntries) {
    EventTime last = lastThrough(endOfEntries.file());
    return last == null ? endOfEntries : LogPosition.max(endOfEntries, after(last.position));
  }

  /** The last event in that file or an earlier one. */
  @Nullable EventTime lastThrough(long version) {
    Map.Entry<LogPosition, JournaledEvent> inMemory =
        recent.lowerEntry(LogPosition.at(version + 1, 0));
    Map.Entry<LogPosition, EventPage> page = pages.lowerEntry(LogPosition.at(version + 1, 0));
    if (inMemory != null && (page == null || page.getKey().isBefore(inMemory.getKey()))) {
      return new EventTime(inMemory.getKey(), inMemory.getValue().arrivalMs);
    }
    return page == null ? null : page.getValue().last;
  }

  private static LogPosition after(LogPosition event) {
    return new LogPosition(event.file(), event.offset(), event.item() + 1);
  }

  int recordsOnHeap() {
    return recent.size();
  }

  void add(JournaledEvent record) {
    synchronized (unsavedLock) {
      remember(record);
      unsaved.add(record);
    }
  }

  private void remember(JournaledEvent record) {
    Event.TopicChange change = record.event.topicChange();
    if (change != null) {
      topicChanges.put(record.position, change);
    }
    recent.put(record.position, record);
  }

  /** The marks of all topics, in order. */
  public Map<LogPosition, Event.TopicChange> topicChanges() {
    return Collections.unmodifiableMap(topicChanges);
  }

  public boolean isSaved() {
    return unsaved.isEmpty();
  }

  Map<Long, Long> savedCounts() {
    return counts;
  }

  /** Makes the added records durable. Those that fail are tried again by the next call. */
  synchronized void save() throws IOException {
    for (JournaledEvent first = unsaved.peek(); first != null; first = unsaved.peek()) {
      long version = first.position.file();
      List<JournaledEvent> ofFile =
          unsaved.stream().takeWhile(next -> next.position.file() == version).toList();
      append(version, ofFile.stream().filter(next -> recent.containsKey(next.position)).toList());
      ofFile.forEach(done -> unsaved.remove());
    }
  }

  private void append(long version, List<JournaledEvent> records) throws IOException {
    if (!records.isEmpty()) {
      long[] ends = fileOf(version).append(records);
      for (int i = 0; i < ends.length; i++) {
        addToPage(records.get(i), ends[i]);
      }
    }
  }

  private EventFile fileOf(long version) {
    return new EventFile(pathOfVersion.apply(version));
  }

  private void addToPage(JournaledEvent record, long end) {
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
    JournaledEvent last = unpaged.peekLast();
    if (last != null) {
      EventTime time = new EventTime(last.position, last.arrivalMs);
      pages.put(last.position, new EventPage(fileOf(unpagedFile), unpagedStart, unpagedEnd, time));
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
      fileOf(version)
          .readAll(
              count,
              (record, end) -> {
                remember(record);
                addToPage(record, end);
              });
    } catch (IOException e) {
      // Keep the expected count, so that the next start finds the same damage.
      counts.merge(version, count, Math::max);
      throw e;
    }
  }

  /**
   * For the notice of a damaged journal, which cannot be appended to it. Each start adds it anew.
   */
  void addInMemoryOnly(JournaledEvent record) {
    recent.put(record.position, record);
  }

  /**
   * After the files were removed: makes the next {@link #save} write the recent records again.
   *
   * @return whether older records were lost
   */
  synchronized boolean rewriteRemovedFiles() {
    boolean lost = !pages.isEmpty();
    pages.clear();
    counts.clear();
    unpaged.clear();
    unpagedFile = -1;
    synchronized (unsavedLock) {
      unsaved.clear();
      unsaved.addAll(recent.values());
    }
    return lost;
  }

  /** Drops the events of the WAL files before that version. Call this before deleting those. */
  synchronized void forgetBefore(long version) {
    recent.headMap(LogPosition.at(version, 0)).clear();
    pages.headMap(LogPosition.at(version, 0)).clear();
    topicChanges.headMap(LogPosition.at(version, 0)).clear();
    counts.headMap(version).clear();
    if (unpagedFile < version) {
      unpaged.clear();
      unpagedFile = -1;
    }
  }
}
