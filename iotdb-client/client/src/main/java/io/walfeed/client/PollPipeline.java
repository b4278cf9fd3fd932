package io.walfeed.client;

import io.walfeed.protocol.CursorMemory;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The polls of one connection that are sent and not yet answered. During a backlog there are
 * several, so that neither the round trip nor the decoding leaves the connection idle.
 */
final class PollPipeline {
  static final int DEPTH = 4;

  /** The backlog may end before a poll that was sent ahead, and later requests wait behind it. */
  private static final long AHEAD_WAIT_MS = 20;

  private record SentPoll(long seeks, Requests.Poll request) {
    long heldMs() {
      return request.maxWaitMs() + Objects.requireNonNullElse(request.quietWaitMs(), 0L);
    }
  }

  private final int node;
  private final boolean compression;
  private final CursorMemory cursors = new CursorMemory();
  private final ArrayDeque<SentPoll> unanswered = new ArrayDeque<>();
  private boolean backlog;
  private long selectionVersion = -1;
  private Requests.Selection selection = Requests.Selection.NONE;
  private volatile boolean mayWaitLong;

  PollPipeline(int node, boolean compression) {
    this.node = node;
    this.compression = compression;
  }

  /** Call for an agent that has {@link Feature#QUIET_WAIT}. */
  void allowLongWaits() {
    mayWaitLong = true;
  }

  /** Any thread may ask. */
  boolean mayWaitLong() {
    return mayWaitLong;
  }

  boolean isEmpty() {
    return unanswered.isEmpty();
  }

  /** Sends a poll, unless one is under way, and further ones as far as the buffer has room. */
  void fill(NodeConnection connection, FetchMonitor monitor) {
    if (unanswered.isEmpty()) {
      Requests.Poll first = monitor.nextPoll(node);
      send(connection, monitor, first.maxWaitMs(), first.maxBytes());
    }
    while (backlog && unanswered.size() < DEPTH) {
      long asked = unanswered.stream().mapToLong(poll -> poll.request.maxBytes()).sum();
      if (monitor.get(buffer -> buffer.room(node)) - asked < FetchBuffer.FETCH_BYTES) {
        return;
      }
      send(connection, monitor, AHEAD_WAIT_MS, FetchBuffer.FETCH_BYTES);
    }
  }

  private void send(NodeConnection connection, FetchMonitor monitor, long waitMs, long bytes) {
    // In this order, so that a poll has the selection of every claim that it counts.
    long seeks = monitor.get(FetchBuffer::seekCount);
    Requests.Selection changed =
        monitor.get(buffer -> changedSelection(buffer.ownership())).orElse(null);
    if (changed != null) {
      connection.require(Feature.CLAIMS, "pause a stream");
    }
    Long quietWaitMs =
        mayWaitLong && waitMs == FetchBuffer.QUIET_WAIT_MS ? FetchBuffer.SETTLED_WAIT_MS : null;
    Requests.Poll poll =
        new Requests.Poll(
            waitMs, bytes, true, compression ? Requests.Poll.ZSTD : null, quietWaitMs, changed);
    connection.send(RequestType.POLL, poll);
    unanswered.add(new SentPoll(seeks, poll));
  }

  private Optional<Requests.Selection> changedSelection(StreamOwnership ownership) {
    Requests.Selection before = selection;
    if (selectionVersion != ownership.selectionVersion()) {
      selectionVersion = ownership.selectionVersion();
      selection = ownership.selection(node);
    }
    return selection.equals(before) ? Optional.empty() : Optional.of(selection);
  }

  /** Waits for the next answer, and decodes it. */
  FetchBuffer.Fetched receive(NodeConnection connection) {
    SentPoll sent = unanswered.remove();
    List<ByteBuffer> buffers = connection.receive(RequestType.POLL, sent.heldMs());
    Replies.Poll reply = connection.decode(buffers.get(0), Replies.Poll.class);
    cursors.remember(reply);
    List<List<Change>> changes = new ArrayList<>();
    for (Replies.Batch batch : reply.batches()) {
      changes.add(BatchDecoder.decode(batch, buffers.get(1 + changes.size())));
    }
    backlog =
        !changes.isEmpty()
            && reply.cursors().stream().anyMatch(at -> !at.caughtUp() && at.failure() == null);
    return new FetchBuffer.Fetched(node, sent.seeks, reply, changes);
  }

  /** The last answer, with the cursors that it left out. */
  FetchBuffer.Fetched withAllCursors(FetchBuffer.Fetched last) {
    return new FetchBuffer.Fetched(
        node, last.seeks(), cursors.complete(last.reply()), last.changes());
  }

  /** Drops the answers that are still to come, so that another request can be made. */
  void discard(NodeConnection connection) {
    while (!unanswered.isEmpty()) {
      connection.receive(RequestType.POLL, unanswered.remove().heldMs());
    }
  }
}
