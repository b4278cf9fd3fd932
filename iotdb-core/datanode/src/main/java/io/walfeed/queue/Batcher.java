package io.walfeed.queue;

import io.walfeed.log.ArrivalIndex;
import io.walfeed.log.EventJournal;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicRevision;
import io.walfeed.transcode.BatchLimits;
import io.walfeed.transcode.BatchWriter;
import io.walfeed.transcode.ChangeBatchWriter;
import io.walfeed.transcode.EncodedBatch;
import io.walfeed.transcode.TabletBatchWriter;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalTail;
import io.walfeed.wal.format.MalformedEntryException;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads a range of a log into a batch: filters, transcodes, and merges events among entries. */
final class Batcher {
  /** Reading the clock for each small entry would cost as much as the entry. */
  private static final int BYTES_BETWEEN_CLOCK_READS = 64 << 10;

  /** An estimate for the read buffers of an open file, and the writer's working arrays. */
  private static final int WORKING_BYTES = 32 << 10;

  private final RegionLog log;
  private final Topic topic;
  private final String group;
  private final QueueContext context;
  private final LogCursor cursor;
  private final int tailRoom;
  private StreamScope scope;
  private @Nullable ScopeCursor inScope;
  private TopicRevision revision;
  private @Nullable BatchSpec spec;
  private @Nullable BatchWriter writer;
  private @Nullable ArrivalIndex arrivals;
  private long arrivalsFile;
  private @Nullable LogPosition resumesAt;
  private LogPosition position = LogPosition.ZERO;

  Batcher(RegionLog log, StreamScope scope, Topic topic, String group, QueueContext context) {
    this.scope = scope;
    this.log = log;
    this.topic = topic;
    this.revision = topic.current();
    this.group = group;
    this.context = context;
    this.cursor = new LogCursor(log);
    // Rounded up, so that groups whose names differ in length can share batches.
    this.tailRoom = context.framingRoom().after().applyAsInt(topic.name(), group) | 127;
  }

  void setScope(StreamScope next) {
    if (next != scope) {
      scope = next;
      inScope = null;
    }
  }

  /** As {@link #read}, but it takes a batch that another group holds, and offers its own. */
  EncodedRange readShared(LogPosition from, @Nullable LogPosition until, BatchSpec wanted)
      throws IOException {
    SharedBatches.BatchKey key =
        new SharedBatches.BatchKey(
            log, scope.origin(), scope.skipped(), topic, wanted, tailRoom, from);
    EncodedRange found = from.isBefore(log.beginning()) ? null : context.batches().find(key, until);
    if (found == null) {
      return context.batches().share(key, until, read(from, until, wanted));
    }
    cursor.release();
    resumesAt = null;
    return found;
  }

  /**
   * Reads the next batch from that position. If the WAL is damaged, the entries before the damage
   * are returned, and the call that starts at the damage throws.
   *
   * @param until null reads up to the tail
   */
  EncodedRange read(LogPosition from, @Nullable LogPosition until, BatchSpec wanted)
      throws IOException {
    WalTail tail = log.tail();
    LogPosition end = until == null ? tail.position() : LogPosition.min(until, tail.position());
    if (from.isBefore(log.beginning())) {
      if (!log.range().isCompleteFrom(scope.skipFrom(from))) {
        throw new WalException(describeLoss(log, from));
      }
      return new EncodedRange(
          from, from, LogPosition.min(log.beginning(), end), EncodedBatch.EMPTY);
    }
    BatchWriter out = writerFor(wanted, topic.revisionAt(log, from));
    if (!from.equals(resumesAt)) {
      cursor.reset(from);
    }
    resumesAt = null;
    position = from;
    try {
      fill(out, end, tail);
      resumesAt = position;
    } catch (IOException e) {
      cursor.release();
      if (position.equals(from) && !from.isBefore(log.beginning())) {
        throw e;
      }
    } catch (MalformedEntryException e) {
      out.discard();
      if (position.equals(from)) {
        throw cursor.damaged(e);
      }
      return read(from, position, wanted);
    } finally {
      cursor.pause();
    }
    if (from.isBefore(log.beginning())) {
      // The file was evicted during the read. Its entries were still readable, but its events may
      // be missing from the batch.
      release();
      return read(from, until, wanted);
    }
    EncodedBatch payload = out.finish();
    LogPosition payloadEnd =
        out instanceof ChangeBatchWriter changes && !payload.isEmpty()
            ? changes.lastChangeEnd()
            : position;
    return new EncodedRange(from, payloadEnd, position, payload);
  }

  /** Another batcher of the same log and topic. */
  Batcher copy(StreamScope ofCopy) {
    return new Batcher(log, ofCopy, topic, group, context);
  }

  static String describeLoss(RegionLog log, LogPosition from) {
    return "the WAL of %s from %s to %s is lost: it is no longer retained"
        .formatted(log.name(), from, log.beginning());
  }

  private void fill(BatchWriter out, LogPosition end, WalTail tail) throws IOException {
    long deadlineMs = context.clock().millis() + context.limits().batchDelayMs();
    long untimedBytes = 0;
    EventJournal.JournaledEvent event = eventBefore(end);
    for (int entries = 0; entries < context.limits().batchEntries() && !out.isFull(); entries++) {
      WalEntry entry = null;
      if (cursor.isBefore(end) && !isDue(event)) {
        entry = peekInScope(event == null ? end : event.position(), tail);
      }
      if (event != null && (entry == null || isDue(event))) {
        if (!append(out, event)) {
          return;
        }
        event = eventBefore(end);
      } else if (entry == null || !cursor.isBefore(end)) {
        position = LogPosition.max(position, end);
        return;
      } else {
        untimedBytes += entry.length();
        if (!append(out, entry, end)) {
          return;
        }
      }
      if (untimedBytes >= BYTES_BETWEEN_CLOCK_READS) {
        untimedBytes = 0;
        if (context.clock().millis() >= deadlineMs) {
          return;
        }
      }
    }
  }

  /** Moves the cursor over what is not in the scope. Null if no entry comes before the limit. */
  private @Nullable WalEntry peekInScope(LogPosition limit, WalTail tail) throws IOException {
    if (inScope == null) {
      inScope = new ScopeCursor(log, scope);
    }
    while (true) {
      if (!inScope.isFound(cursor.file(), cursor.offset())) {
        LogPosition next = inScope.find(cursor.file(), cursor.offset(), tail);
        boolean reachesLimit = !LogPosition.ofRow(next.file(), next.offset(), 0).isBefore(limit);
        LogPosition to = reachesLimit ? limit : next;
        if (to.file() != cursor.file() || to.offset() != cursor.offset()) {
          cursor.reset(to);
        }
        position = LogPosition.max(position, to);
        if (reachesLimit) {
          return null;
        }
      }
      // At the end of a file whose length was unknown, the cursor goes on into the next.
      WalEntry entry = cursor.peek(tail);
      if (entry == null
          || !cursor.isBefore(limit)
          || inScope.isFound(entry.file(), entry.offset())) {
        return entry;
      }
    }
  }

  private EventJournal.@Nullable JournaledEvent eventBefore(LogPosition end) {
    EventJournal.JournaledEvent event = log.events().atOrAfter(position);
    return event != null && event.position().isBefore(end) ? event : null;
  }

  private boolean isDue(EventJournal.@Nullable JournaledEvent event) {
    return event != null && !cursor.isBefore(event.position());
  }

  /** False if the batch ends here, because the topic's next revision begins. */
  private boolean append(BatchWriter out, EventJournal.JournaledEvent event) {
    Event.TopicChange change = event.event().topicChange();
    boolean isOwnChange = change != null && topic.isChangedBy(change);
    Event selected = isOwnChange && scope.isOwn() ? event.event() : null;
    if (change == null && scope.has(event)) {
      selected = revision.select(event.event(), log.name().database());
    }
    if (selected != null) {
      out.append(
          selected.readableWith(Objects.requireNonNull(spec).features()),
          event.position(),
          event.arrivalMs());
    }
    position = event.next();
    return !isOwnChange;
  }

  /** False if the batch ends within the entry. */
  private boolean append(BatchWriter out, WalEntry entry, LogPosition end) throws IOException {
    int fromRow = isIn(entry, position) ? position.row() : 0;
    boolean endsHere = isIn(entry, end);
    int next = out.append(entry, fromRow, endsHere ? end.row() : Integer.MAX_VALUE, arrival(entry));
    if (next != BatchWriter.DONE) {
      if (next > fromRow) {
        position = LogPosition.ofRow(entry.file(), entry.offset(), next);
      }
      return false;
    }
    if (endsHere) {
      position = end;
      return false;
    }
    position = LogPosition.at(entry.file(), entry.offset() + entry.length());
    cursor.advance(entry);
    return true;
  }

  private static boolean isIn(WalEntry entry, LogPosition position) {
    return position.offset() == entry.offset() && position.file() == entry.file();
  }

  private long arrival(WalEntry entry) throws IOException {
    if (writer instanceof TabletBatchWriter) {
      return 0;
    }
    if (arrivals == null || arrivalsFile != entry.file()) {
      arrivals = log.arrivals(entry.file());
      arrivalsFile = entry.file();
    }
    return arrivals.timeOf(entry.offset());
  }

  private BatchWriter writerFor(BatchSpec wanted, TopicRevision inForce) {
    if (writer == null || !wanted.equals(spec) || inForce != revision) {
      revision = inForce;
      String database = log.name().database();
      RowFilter rows = revision.rowsOf(database);
      BatchLimits limits = new BatchLimits(wanted.maxBytes(), context.limits().batchTablets());
      spec = wanted;
      writer =
          wanted.format() == BatchSpec.Format.CHANGES
              ? new ChangeBatchWriter(rows, limits, context.pool())
                  .withShortRows(wanted.features().contains(Feature.SHORT_ROWS))
              : new TabletBatchWriter(
                      rows,
                      limits,
                      context.pool(),
                      context.framingRoom().before().applyAsInt(database),
                      tailRoom)
                  .withCategories(wanted.categories())
                  .keepingOrderPerDeviceOnly(revision.ordersPerDeviceOnly());
      writer.setTakesReplicated(!scope.isOwn());
    }
    return writer;
  }

  /** The memory that it keeps between batches, apart from segments, which their cache counts. */
  long heldBytes() {
    return writer == null ? 0 : WORKING_BYTES + writer.cachedNameBytes();
  }

  /** Releases the open file and all memory, except the iterator's list of files. */
  void release() {
    cursor.release();
    resumesAt = null;
    arrivals = null;
    inScope = null;
    if (writer != null) {
      writer.discard();
      writer = null;
    }
  }
}
