package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.Payload;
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
 * The ranges of a stream between the committed position and the frontier of reading.
 *
 * <pre>
 *  read          poll            ACK
 * ------> READY ------> IN FLIGHT ----> gone
 *          ^  | shed        | NACK, timeout, member gone
 *     read |  v             |
 *          HOLE <-----------+
 * </pre>
 *
 * Only a ready range holds a payload: a redelivery reads its range again. No ready range lies after
 * a hole, so memory never waits behind what needs memory. Its monitor is never held during I/O.
 */
final class InFlightWindow {
  /** Enough to keep a consumer busy while the next segment is decompressed. */
  private static final int READY_BATCHES = 24;

  private static final int MOST_IN_FLIGHT = 16_384;
  private static final int ALWAYS_ALLOWED_IN_FLIGHT = 64;
  private static final int LEDGER_BYTES_PER_RANGE = 256;
  private static final long FIRST_BACK_OFF_MS = 100;
  private static final long LONGEST_BACK_OFF_MS = 10_000;

  /**
   * What to read next.
   *
   * @param until null for as much as there is
   */
  record Need(LogPosition from, @Nullable LogPosition until, BatchSpec shape) {}

  /** What became of a range's earlier deliveries. */
  private record History(boolean delivered, int failures, long notBeforeMs) {
    static final History NONE = new History(false, 0, 0);
  }

  /** Ready, or a hole if it has no payload. */
  private record Waiting(LogPosition to, @Nullable Payload payload, History history) {}

  private record Sent(
      long id, LogPosition from, LogPosition to, Object member, int bytes, long ms, int failures) {}

  /**
   * All up to that tail has been sent, and nothing can time out.
   *
   * @param holder the sole member, if it has something to commit
   */
  record Quiet(WalTail tail, @Nullable Object holder) {}

  private final QueueContext context;
  private final MemoryBudget.Account memory;
  private final NavigableMap<LogPosition, Waiting> waiting = new TreeMap<>();
  private final NavigableMap<LogPosition, Sent> sent = new TreeMap<>();
  private final Map<Long, Sent> sentInOrder = new LinkedHashMap<>();
  private @Nullable BatchSpec shape;
  private @Nullable Object soleMember;
  private LogPosition frontier;
  private LogPosition selectedEnd = LogPosition.ZERO;
  private volatile @Nullable Quiet quiet;
  private int ready;
  private long sentBytes;
  private long deliveredBytes;
  private long redeliveries;

  InFlightWindow(LogPosition start, QueueContext context, MemoryBudget.Account memory) {
    this.frontier = start;
    this.context = context;
    this.memory = memory;
  }

  /** Null if nobody has asked for batches, or if more would only wait. */
  synchronized @Nullable Need need() {
    if (shape == null || ready >= READY_BATCHES || isFull()) {
      return null;
    }
    for (Map.Entry<LogPosition, Waiting> range : waiting.entrySet()) {
      if (range.getValue().history.notBeforeMs > context.clock().millis()) {
        return null;
      }
      if (range.getValue().payload == null) {
        return new Need(range.getKey(), range.getValue().to, shape);
      }
    }
    return new Need(frontier, null, shape);
  }

  /** Takes the batch, and its memory, unless the need has changed since it was read. */
  synchronized boolean publish(Need served, EncodedRange batch) {
    Need current = need();
    if (current == null
        || !current.from.equals(batch.from())
        || !current.shape.equals(served.shape)
        || (current.until != null && current.until.isBefore(batch.to()))) {
      return false;
    }
    Waiting hole = waiting.remove(batch.from());
    if (hole == null) {
      frontier = batch.to();
    } else if (batch.to().isBefore(hole.to)) {
      waiting.put(batch.to(), hole);
    }
    if (!batch.payload().isEmpty()) {
      History history = hole == null ? History.NONE : hole.history;
      waiting.put(batch.from(), new Waiting(batch.to(), batch.payload(), history));
      ready++;
    }
    return true;
  }

  synchronized @Nullable Delivery take(Object member, BatchSpec wanted, long epoch) {
    prepareFor(member, wanted);
    Map.Entry<LogPosition, Waiting> first = waiting.firstEntry();
    Payload payload = first == null ? null : first.getValue().payload;
    if (first == null || payload == null || isFull()) {
      return null;
    }
    Waiting range = waiting.pollFirstEntry().getValue();
    ready--;
    memory.adjust(-payload.bytes().length);
    deliveredBytes += payload.length();
    redeliveries += range.history.delivered ? 1 : 0;
    LogPosition from = first.getKey();
    if (soleMember != null && sent.size() >= ALWAYS_ALLOWED_IN_FLIGHT) {
      // Commits by position need no boundaries, so a member that never commits costs nothing.
      from = LogPosition.min(from, forget(sent.lastEntry().getValue()).from);
    }
    long id = context.deliveryIds().getAsLong();
    long now = context.clock().millis();
    remember(new Sent(id, from, range.to, member, payload.length(), now, range.history.failures));
    return new Delivery(id, epoch, first.getKey(), range.to, payload);
  }

  private void prepareFor(Object member, BatchSpec wanted) {
    if (shape == null || !shape.suits(wanted)) {
      shed();
      shape = wanted;
    }
    Object sole = wanted.format() == BatchSpec.Format.CHANGES ? member : null;
    if (!Objects.equals(sole, soleMember)) {
      recall(range -> true);
      soleMember = sole;
    }
    long expiredMs = context.clock().millis() - context.limits().ackTimeoutMs();
    while (sole == null && !sentInOrder.isEmpty()) {
      Sent oldest = sentInOrder.values().iterator().next();
      if (oldest.ms > expiredMs) {
        break;
      }
      fail(oldest.id);
    }
  }

  /** A full window still lets through what its members would otherwise wait for in vain. */
  synchronized boolean isFull() {
    if (soleMember != null
        || (!waiting.isEmpty() && waiting.firstEntry().getValue().history.delivered)) {
      return false;
    }
    return sentBytes >= context.limits().inFlightBytes()
        || sent.size() >= MOST_IN_FLIGHT
        || (sent.size() >= ALWAYS_ALLOWED_IN_FLIGHT && memory.isLedgerFull());
  }

  synchronized boolean acknowledge(long id) {
    Sent range = sentInOrder.get(id);
    if (range != null) {
      selectedEnd = LogPosition.max(selectedEnd, forget(range).to);
    }
    return range != null;
  }

  /** The first retry is immediate, and each later one waits twice as long as the one before. */
  synchronized boolean fail(long id) {
    Sent range = sentInOrder.get(id);
    if (range != null) {
      long backOffMs =
          range.failures == 0
              ? 0
              : Math.min(
                  LONGEST_BACK_OFF_MS, FIRST_BACK_OFF_MS << Math.min(range.failures - 1, 16));
      History history = new History(true, range.failures + 1, context.clock().millis() + backOffMs);
      shed();
      waiting.put(forget(range).from, new Waiting(range.to, null, history));
    }
    return range != null;
  }

  synchronized void release(Object member) {
    recall(range -> range.member.equals(member));
  }

  private void recall(Predicate<Sent> which) {
    List<Sent> recalled = sent.values().stream().filter(which).toList();
    if (!recalled.isEmpty()) {
      quiet = null;
      shed();
    }
    for (Sent range : recalled) {
      History history = new History(true, forget(range).failures, 0);
      Map.Entry<LogPosition, Waiting> before = waiting.lowerEntry(range.from);
      boolean adjoins =
          before != null && before.getValue().equals(new Waiting(range.from, null, history));
      waiting.put(adjoins ? before.getKey() : range.from, new Waiting(range.to, null, history));
    }
  }

  /** Acknowledges all before that position, which an earlier connection may have delivered. */
  synchronized void acknowledgeBefore(LogPosition position) {
    while (!sent.isEmpty() && sent.firstKey().isBefore(position)) {
      Sent old = forget(sent.firstEntry().getValue());
      selectedEnd = LogPosition.max(selectedEnd, LogPosition.min(old.to, position));
      if (position.isBefore(old.to)) {
        remember(new Sent(old.id, position, old.to, old.member, old.bytes, old.ms, old.failures));
      }
    }
    if (firstUnsent().isBefore(position)) {
      // This window has not delivered that range, so it cannot tell what was selected there.
      selectedEnd = LogPosition.max(selectedEnd, position);
    }
    while (!waiting.isEmpty() && waiting.firstKey().isBefore(position)) {
      shed();
      Waiting hole = waiting.pollFirstEntry().getValue();
      if (position.isBefore(hole.to)) {
        waiting.put(position, hole);
      }
    }
    frontier = LogPosition.max(frontier, position);
  }

  /** Gives up the ready batches and the shape, until a member asks again. */
  synchronized void rest() {
    shed();
    shape = null;
  }

  synchronized void reset(LogPosition position) {
    rest();
    List.copyOf(sent.values()).forEach(this::forget);
    waiting.clear();
    frontier = position;
    selectedEnd = LogPosition.ZERO;
    quiet = null;
  }

  private void shed() {
    if (ready > 0) {
      ready = 0;
      waiting.replaceAll(
          (from, range) -> {
            if (range.payload != null) {
              memory.adjust(-range.payload.bytes().length);
              context.pool().give(range.payload.bytes());
            }
            return new Waiting(range.to, null, range.history);
          });
    }
  }

  private void remember(Sent range) {
    sent.put(range.from, range);
    sentInOrder.put(range.id, range);
    sentBytes += range.bytes;
    memory.adjustLedger(LEDGER_BYTES_PER_RANGE);
  }

  private Sent forget(Sent range) {
    sent.remove(range.from);
    sentInOrder.remove(range.id);
    sentBytes -= range.bytes;
    memory.adjustLedger(-LEDGER_BYTES_PER_RANGE);
    return range;
  }

  /** Notes that there is nothing to do until the tail moves, if that is so. */
  synchronized void settleAt(WalTail tail) {
    if (waiting.isEmpty()
        && !frontier.isBefore(tail.position())
        && (sent.isEmpty() || soleMember != null)) {
      quiet = new Quiet(tail, sent.isEmpty() ? null : soleMember);
    }
  }

  @Nullable Quiet quiet() {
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
    return waiting.isEmpty() ? frontier : waiting.firstKey();
  }

  /** For a member that has the queue to itself. */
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
