package io.walfeed.queue;

import io.walfeed.common.Backoff;
import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.EncodedBatch;
import io.walfeed.wal.WalTail;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of a stream between the committed position and the read position.
 *
 * <pre>
 *  read          poll            ACK
 * ------> READY ------> IN FLIGHT ----> gone
 *          ^  | dropped     | NACK, timeout, member gone
 *     read |  v             |
 *          HOLE <-----------+
 * </pre>
 *
 * Only a ready range holds a payload. A hole is a range that must be read again before it is sent.
 * No ready range lies after a hole, since it would hold the memory that the hole needs. Its monitor
 * is never held during I/O.
 */
final class InFlightWindow {
  /** Enough to keep a consumer busy while the next segment is decompressed. */
  private static final int READY_BATCHES = 24;

  private static final int MOST_IN_FLIGHT = 16_384;
  private static final int ALWAYS_ALLOWED_IN_FLIGHT = 64;
  private static final int BYTES_PER_SENT_RANGE = 256;
  private static final Backoff REDELIVERY = new Backoff(100, 10_000);

  /**
   * What to read next.
   *
   * @param until null for as much as there is
   */
  record ReadRequest(LogPosition from, @Nullable LogPosition until, BatchSpec spec) {}

  /** Whether a range was delivered before, how often that failed, and when it may be sent again. */
  private record RetryState(boolean delivered, int failures, long notBeforeMs) {
    static final RetryState NONE = new RetryState(false, 0, 0);
  }

  /** A ready range, or a hole if it has no payload. */
  private record UnsentRange(LogPosition to, @Nullable EncodedBatch payload, RetryState retry) {}

  private record SentRange(
      long id, LogPosition from, LogPosition to, Object member, int bytes, long ms, int failures) {}

  /**
   * A period in which a poll has nothing to do: everything up to that tail has been sent, and
   * nothing can time out.
   *
   * @param holder the sole member, if it has something to commit
   */
  record QuietPeriod(WalTail tail, @Nullable Object holder) {}

  private final QueueContext context;
  private final MemoryBudget.Account memory;
  private final NavigableMap<LogPosition, UnsentRange> unsent = new TreeMap<>();
  private final NavigableMap<LogPosition, SentRange> sent = new TreeMap<>();
  private final Map<Long, SentRange> sentInOrder = new LinkedHashMap<>();
  private @Nullable BatchSpec spec;

  /** The member of Walfeed's client that has the queue to itself. IoTDB's consumers share it. */
  private @Nullable Object soleMember;

  private LogPosition readPosition;
  private LogPosition selectedEnd = LogPosition.ZERO;
  private volatile @Nullable QuietPeriod quiet;
  private int ready;
  private long sentBytes;
  private long deliveredBytes;
  private long redeliveries;

  InFlightWindow(LogPosition start, QueueContext context, MemoryBudget.Account memory) {
    this.readPosition = start;
    this.context = context;
    this.memory = memory;
  }

  /** The range to read next. Null if no member polls, or another batch could not be sent. */
  synchronized @Nullable ReadRequest nextRead() {
    if (spec == null || ready >= READY_BATCHES || isFull()) {
      return null;
    }
    for (Map.Entry<LogPosition, UnsentRange> range : unsent.entrySet()) {
      if (range.getValue().retry.notBeforeMs > context.clock().millis()) {
        return null;
      }
      if (range.getValue().payload == null) {
        return new ReadRequest(range.getKey(), range.getValue().to, spec);
      }
    }
    return new ReadRequest(readPosition, null, spec);
  }

  /** Takes over the batch and its memory. False if another range or spec is needed by now. */
  synchronized boolean publish(ReadRequest served, EncodedRange batch) {
    ReadRequest current = nextRead();
    if (current == null
        || !current.from.equals(batch.from())
        || !current.spec.equals(served.spec)
        || (current.until != null && current.until.isBefore(batch.to()))) {
      return false;
    }
    UnsentRange hole = unsent.remove(batch.from());
    if (hole == null) {
      readPosition = batch.to();
    } else if (batch.to().isBefore(hole.to)) {
      unsent.put(batch.to(), hole);
    }
    if (!batch.payload().isEmpty()) {
      RetryState retry = hole == null ? RetryState.NONE : hole.retry;
      unsent.put(batch.from(), new UnsentRange(batch.payloadEnd(), batch.payload(), retry));
      ready++;
    }
    return true;
  }

  synchronized @Nullable DeliveredBatch take(Object member, BatchSpec wanted, long epoch) {
    prepareFor(member, wanted);
    Map.Entry<LogPosition, UnsentRange> first = unsent.firstEntry();
    EncodedBatch payload = first == null ? null : first.getValue().payload;
    if (first == null || payload == null || isFull()) {
      return null;
    }
    UnsentRange range = unsent.pollFirstEntry().getValue();
    ready--;
    memory.adjust(-payload.bytes().length);
    deliveredBytes += payload.length();
    redeliveries += range.retry.delivered ? 1 : 0;
    LogPosition from = first.getKey();
    if (soleMember != null && sent.size() >= ALWAYS_ALLOWED_IN_FLIGHT) {
      // Walfeed's client commits by position, so adjacent ranges can be merged. A member that never
      // commits then takes no more memory.
      from = LogPosition.min(from, removeSent(sent.lastEntry().getValue()).from);
    }
    long id = context.deliveryIds().getAsLong();
    long now = context.clock().millis();
    addSent(new SentRange(id, from, range.to, member, payload.length(), now, range.retry.failures));
    return new DeliveredBatch(id, epoch, first.getKey(), range.to, payload);
  }

  private void prepareFor(Object member, BatchSpec wanted) {
    if (spec == null || !spec.satisfies(wanted)) {
      dropReadyBatches();
      spec = wanted;
    }
    Object sole = wanted.format() == BatchSpec.Format.CHANGES ? member : null;
    if (!Objects.equals(sole, soleMember)) {
      requeue(range -> true);
      soleMember = sole;
    }
    long expiredMs = context.clock().millis() - context.limits().ackTimeoutMs();
    while (sole == null && !sentInOrder.isEmpty()) {
      SentRange oldest = sentInOrder.values().iterator().next();
      if (oldest.ms > expiredMs) {
        break;
      }
      fail(oldest.id);
    }
  }

  /** Whether the limit on batches in flight is reached. Redeliveries ignore the limit. */
  synchronized boolean isFull() {
    if (soleMember != null
        || (!unsent.isEmpty() && unsent.firstEntry().getValue().retry.delivered)) {
      return false;
    }
    return sentBytes >= context.limits().inFlightBytes()
        || sent.size() >= MOST_IN_FLIGHT
        || (sent.size() >= ALWAYS_ALLOWED_IN_FLIGHT && memory.hasTooManyInFlightRecords());
  }

  synchronized boolean acknowledge(long id) {
    SentRange range = sentInOrder.get(id);
    if (range != null) {
      selectedEnd = LogPosition.max(selectedEnd, removeSent(range).to);
    }
    return range != null;
  }

  /** The first retry is immediate, and each later one waits twice as long as the one before. */
  synchronized boolean fail(long id) {
    SentRange range = sentInOrder.get(id);
    if (range != null) {
      long notBeforeMs = context.clock().millis() + REDELIVERY.pauseMs(range.failures);
      RetryState retry = new RetryState(true, range.failures + 1, notBeforeMs);
      dropReadyBatches();
      unsent.put(removeSent(range).from, new UnsentRange(range.to, null, retry));
    }
    return range != null;
  }

  synchronized void release(Object member) {
    requeue(range -> range.member.equals(member));
  }

  private void requeue(Predicate<SentRange> which) {
    List<SentRange> requeued = sent.values().stream().filter(which).toList();
    if (!requeued.isEmpty()) {
      endQuietPeriod();
      dropReadyBatches();
    }
    for (SentRange range : requeued) {
      RetryState retry = new RetryState(true, removeSent(range).failures, 0);
      Map.Entry<LogPosition, UnsentRange> before = unsent.lowerEntry(range.from);
      boolean adjoins =
          before != null && before.getValue().equals(new UnsentRange(range.from, null, retry));
      unsent.put(adjoins ? before.getKey() : range.from, new UnsentRange(range.to, null, retry));
    }
  }

  /** Acknowledges all before that position, which an earlier connection may have delivered. */
  synchronized void acknowledgeBefore(LogPosition position) {
    while (!sent.isEmpty() && sent.firstKey().isBefore(position)) {
      SentRange old = removeSent(sent.firstEntry().getValue());
      selectedEnd = LogPosition.max(selectedEnd, LogPosition.min(old.to, position));
      if (position.isBefore(old.to)) {
        addSent(
            new SentRange(old.id, position, old.to, old.member, old.bytes, old.ms, old.failures));
      }
    }
    if (firstUnsent().isBefore(position)) {
      // This window has not delivered that range, so it cannot tell what was selected there.
      selectedEnd = LogPosition.max(selectedEnd, position);
    }
    while (!unsent.isEmpty() && unsent.firstKey().isBefore(position)) {
      dropReadyBatches();
      UnsentRange hole = unsent.pollFirstEntry().getValue();
      if (position.isBefore(hole.to)) {
        unsent.put(position, hole);
      }
    }
    readPosition = LogPosition.max(readPosition, position);
  }

  /** Drops the ready batches, and reads no more until a member polls again. */
  synchronized void stopReadingAhead() {
    dropReadyBatches();
    spec = null;
  }

  synchronized void reset(LogPosition position) {
    stopReadingAhead();
    List.copyOf(sent.values()).forEach(this::removeSent);
    unsent.clear();
    readPosition = position;
    selectedEnd = LogPosition.ZERO;
    endQuietPeriod();
  }

  private void dropReadyBatches() {
    if (ready > 0) {
      ready = 0;
      unsent.replaceAll(
          (from, range) -> {
            if (range.payload != null) {
              memory.adjust(-range.payload.bytes().length);
              context.batches().drop(range.payload.bytes());
            }
            return new UnsentRange(range.to, null, range.retry);
          });
    }
  }

  private void addSent(SentRange range) {
    sent.put(range.from, range);
    sentInOrder.put(range.id, range);
    sentBytes += range.bytes;
    memory.adjustInFlightRecords(BYTES_PER_SENT_RANGE);
  }

  private SentRange removeSent(SentRange range) {
    sent.remove(range.from);
    sentInOrder.remove(range.id);
    sentBytes -= range.bytes;
    memory.adjustInFlightRecords(-BYTES_PER_SENT_RANGE);
    return range;
  }

  /** Starts a quiet period if there is nothing to do until the tail moves. */
  synchronized void markQuietIfDone(WalTail tail) {
    if (unsent.isEmpty()
        && !readPosition.isBefore(tail.position())
        && (sent.isEmpty() || soleMember != null)) {
      quiet = new QuietPeriod(tail, sent.isEmpty() ? null : soleMember);
    }
  }

  private void endQuietPeriod() {
    if (quiet != null) {
      quiet = null;
      context.rewinds().incrementAndGet();
    }
  }

  @Nullable QuietPeriod quiet() {
    return quiet;
  }

  /** The end of the last acknowledged range that had a change. */
  synchronized LogPosition selectedEnd() {
    return selectedEnd;
  }

  synchronized LogPosition firstUnacknowledged() {
    return sent.isEmpty() ? firstUnsent() : LogPosition.min(sent.firstKey(), firstUnsent());
  }

  synchronized LogPosition firstUnsent() {
    return unsent.isEmpty() ? readPosition : unsent.firstKey();
  }

  /** Counts batches in flight as sent only for a member that has the queue to itself. */
  synchronized LogPosition firstNotSentTo(Object member) {
    return member.equals(soleMember) ? firstUnsent() : firstUnacknowledged();
  }

  synchronized boolean hasReady() {
    return ready > 0;
  }

  synchronized boolean isHeldBy(Object member) {
    return sent.descendingMap().values().stream().anyMatch(range -> range.member.equals(member));
  }

  synchronized QueueCounts counts() {
    return new QueueCounts(sent.size(), redeliveries, deliveredBytes);
  }
}
