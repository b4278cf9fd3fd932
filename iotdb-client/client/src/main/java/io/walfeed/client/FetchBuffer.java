package io.walfeed.client;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's state: fetched changes, positions, and commits and seeks that are still to be sent.
 * Fetchers fill it, and polls empty it. It has no thread, lock or clock: {@link FetchMonitor} adds
 * those.
 */
final class FetchBuffer {
  /**
   * A poll returns about this many received bytes at most, so that its caller can commit as it
   * goes. With fewer, the round trips of those commits would limit a distant consumer.
   */
  static final long POLL_BYTES = 4 << 20;

  static final long FETCH_BYTES = 2 << 20;
  static final long IDLE_WAIT_MS = 250;

  /** A write ends a long poll at once, so this delays only closing and stream reassignment. */
  static final long QUIET_WAIT_MS = 1_000;

  static final long QUIET_AFTER_MS = 5_000;

  /** The further wait at a quiet node whose agent can be told to end it. */
  static final long SETTLED_WAIT_MS = 5_000;

  /**
   * While regions with several streams are busy, idle nodes are asked for watermarks this often.
   */
  static final long MERGING_WAIT_MS = 20;

  private static final long MERGING_LASTS_MS = 5_000;

  /**
   * A decoded answer to a poll.
   *
   * @param seeks what {@link #seekCount} was before the poll was sent
   * @param changes those of each batch
   */
  record Fetched(int node, long seeks, Replies.Poll reply, List<List<Change>> changes) {}

  private final BufferedNodes nodes;
  private final BufferedStreams streams = new BufferedStreams();
  private final Map<RegionStream, Position> deferredSeeks = new HashMap<>();

  private final UnreportedLosses losses = new UnreportedLosses();
  private final StreamOwnership ownership;
  private final StreamHandover handover;
  private long seekCount;
  private long mergingUntilMs = Long.MIN_VALUE;

  FetchBuffer(long maxBytes, @Nullable Assignment assignment) {
    nodes = new BufferedNodes(maxBytes);
    ownership = new StreamOwnership(assignment);
    handover = new StreamHandover(nodes, streams, ownership);
  }

  StreamOwnership ownership() {
    return ownership;
  }

  StreamHandover handover() {
    return handover;
  }

  UnreportedLosses losses() {
    return losses;
  }

  private NodeBuffer node(int id) {
    return nodes.get(id);
  }

  /** A fetcher has joined its node, where the group stands as described. */
  void joined(int id, List<Replies.Stream> described) {
    node(id).up = true;
    for (Replies.Stream stream : described) {
      LogPosition committed = stream.committed();
      RegionStream found = RegionStream.of(stream.id());
      if (committed != null && (!ownership.isManual() || streams.get(found) != null)) {
        Position forgotten =
            handover.stream(found, stream.epoch(), committed)
                .forgottenCommit(stream.epoch(), committed);
        if (forgotten != null) {
          commit(List.of(forgotten));
        }
      }
    }
  }

  /** Marks a node as not being read. Polls throw the failure, unless it is an outage. */
  void nodeDown(int id, @Nullable WalfeedException failure) {
    NodeBuffer node = node(id);
    node.up = false;
    if (node.removed) {
      nodes.setRemoved(id, false);
      handover.nodeReturned(id);
    }
    if (failure == null || failure.kind() == WalfeedException.Kind.UNAVAILABLE) {
      node.failure.clear();
    } else {
      node.failure.raise(failure);
    }
  }

  /** A node has left the cluster. What it sent is still returned. */
  void nodeRemoved(int id) {
    nodes.setRemoved(id, true);
    node(id).failure.clear();
    handover.nodeRemoved(id);
    deferredSeeks.keySet().removeIf(stream -> stream.node() == id);
  }

  /** A node that has left counts until its loss is reported, so that none is overlooked. */
  SortedSet<Integer> missingNodes() {
    SortedSet<Integer> missing = nodes.ids();
    missing.removeIf(id -> node(id).up || (node(id).removed && !losses.isRemovalUnreported(id)));
    return missing;
  }

  Set<Integer> upNodes() {
    return nodes.ids().stream().filter(nodes::isUp).collect(Collectors.toSet());
  }

  List<Integer> removedNodes() {
    return nodes.removed();
  }

  /** The missing nodes that do not answer, as opposed to those that refuse. */
  SortedSet<Integer> downNodes() {
    SortedSet<Integer> down = missingNodes();
    down.removeIf(id -> node(id).failure.isRaised());
    return down;
  }

  long seekCount() {
    return seekCount;
  }

  /** How much more may be fetched from that node, unless other streams wait for it. */
  long room(int id) {
    return node(id).share() - node(id).bytes;
  }

  /** The poll that a node's fetcher should send now. It asks for no bytes if there is no room. */
  Requests.Poll nextPoll(int id, long nowMs) {
    NodeBuffer node = node(id);
    long room = room(id);
    if (room <= 0 && streams.awaits(node)) {
      room = node.limit() - node.bytes;
    }
    if (room <= 0) {
      return new Requests.Poll(0, 0);
    }
    long waitMs = nowMs < mergingUntilMs ? MERGING_WAIT_MS : idleWaitMs(id, nowMs);
    return new Requests.Poll(waitMs, Math.min(room, FETCH_BYTES));
  }

  /** How often a node that sends nothing is asked. A merge needs fresh watermarks at any time. */
  long idleWaitMs(int id, long nowMs) {
    return nowMs >= node(id).quietFromMs && !streams.merges() ? QUIET_WAIT_MS : IDLE_WAIT_MS;
  }

  /** Whether {@link #accept} must be given also the cursors that have not changed. */
  boolean needsAllCursors(int id) {
    return streams.merges() || !deferredSeeks.isEmpty() || node(id).seeksAtAllCursors != seekCount;
  }

  void accept(Fetched fetched, long nowMs) {
    NodeBuffer node = node(fetched.node);
    node.up = true;
    node.failure.clear();
    node.answers++;
    node.othersWatermarkMs = Objects.requireNonNullElse(fetched.reply.othersWatermarkMs(), 0L);
    List<Replies.Batch> batches = fetched.reply.batches();
    if (!batches.isEmpty() || node.quietFromMs == Long.MAX_VALUE) {
      node.quietFromMs = nowMs + QUIET_AFTER_MS;
    }
    for (int i = 0; i < batches.size(); i++) {
      Replies.Batch batch = batches.get(i);
      StreamBuffer stream =
          streamInEpoch(RegionStream.of(batch.stream()), batch.epoch(), batch.from(), fetched);
      if (stream != null) {
        stream.add(fetched.changes.get(i), batch.to(), nowMs);
        streams.mayHaveChanges(stream);
        if (streams.isMerged(stream)) {
          mergingUntilMs = nowMs + MERGING_LASTS_MS;
        }
      }
    }
    Set<RegionStream> assigned = new HashSet<>();
    for (Replies.Cursor cursor : fetched.reply.cursors()) {
      RegionStream id = RegionStream.of(cursor.stream());
      assigned.add(id);
      StreamBuffer stream = streamInEpoch(id, cursor.epoch(), cursor.position(), fetched);
      if (stream != null) {
        stream.update(cursor);
        if (!ownership.claims()) {
          ownership.gain(id, cursor.epoch());
        }
        if (stream.failure.isRaised()) {
          streams.hasFailed(stream);
        }
      }
    }
    // A poll that was sent before a claim does not know of it.
    if (fetched.reply.othersWatermarkMs() == null
        && (!ownership.claims() || fetched.seeks == seekCount)) {
      node.seeksAtAllCursors = fetched.seeks;
      handover.dropOtherStreams(fetched.node, assigned);
    }
  }

  /**
   * The stream, restarted if the epoch is new, or null if the reply predates this consumer's last
   * seek.
   */
  private @Nullable StreamBuffer streamInEpoch(
      RegionStream id, long epoch, LogPosition start, Fetched fetched) {
    if (ownership.claims()) {
      return handover.claimedStream(id, epoch, start, fetched.seeks != seekCount);
    }
    StreamBuffer stream = handover.stream(id, epoch, start);
    if (deferredSeeks.containsKey(id)) {
      stream.droppedEpoch = epoch;
      return null;
    }
    if (epoch < stream.epoch() && fetched.seeks != seekCount) {
      return null;
    }
    if (epoch != stream.epoch()) {
      stream.restart(epoch, start);
    }
    return stream;
  }

  /** Starts a stream after the DataNode has granted a claim. */
  void claimed(Replies.Move move) {
    seekCount++;
    handover.claimed(move);
  }

  List<StreamOwnership.Wanted> dueClaims(long nowMs) {
    return ownership.dueClaims(nowMs, nodes::isUp);
  }

  /** Whether streams have to be claimed or reported before the next {@link #take}. */
  boolean hasMoves(long nowMs) {
    return ownership.needsAttention(nowMs, nodes::isUp);
  }

  void setPaused(RegionStream id, boolean pause) {
    ownership.setPaused(id, pause);
    StreamBuffer stream = streams.get(id);
    if (stream != null) {
      stream.setPaused(pause);
      streams.mayHaveChanges(stream);
    }
  }

  /**
   * The changes that are ready, in order.
   *
   * @throws WalfeedException if a stream or node has failed, and all before that has been taken
   */
  List<Change> take(long nowMs) {
    losses.throwIfDue(id -> node(id).bytes == 0);
    handover.endStreamsOfRemovedNodes();
    streams.throwIfDue(nowMs);
    nodes.throwIfDue(nowMs);
    return streams.take(nowMs, POLL_BYTES);
  }

  boolean holdsChanges() {
    return streams.holdsChanges();
  }

  SortedMap<RegionStream, Position> positions() {
    return ofOwnStreams(StreamBuffer::position);
  }

  <T> SortedMap<RegionStream, T> ofOwnStreams(Function<StreamBuffer, T> question) {
    SortedMap<RegionStream, T> answers = new TreeMap<>();
    for (StreamBuffer stream : streams.values()) {
      if (ownership.claims() ? ownership.isReported(stream.stream) : stream.assigned) {
        answers.put(stream.stream, question.apply(stream));
      }
    }
    return answers;
  }

  private boolean mayCommit(StreamBuffer stream) {
    return !stream.node.removed && (!ownership.claims() || ownership.isReported(stream.stream));
  }

  /** All that has been returned, also of streams that have since gone to another member. */
  List<Position> returned() {
    return streams.values().stream().filter(this::mayCommit).map(StreamBuffer::position).toList();
  }

  /** Restarts a stream after the DataNode has carried out a seek of this consumer. */
  void seekDone(Replies.Move move) {
    seekCount++;
    RegionStream id = RegionStream.of(move.stream());
    boolean wasDeferred = deferredSeeks.remove(id) != null;
    StreamBuffer stream = handover.stream(id, move.epoch(), move.to());
    stream.unsentCommit = null;
    // If a batch of the new epoch came first and was dropped, only another seek brings it back.
    if (wasDeferred && stream.droppedEpoch == move.epoch()) {
      deferSeek(new Position(id, move.to(), Position.NO_EPOCH));
    } else if (wasDeferred || move.epoch() > stream.epoch()) {
      stream.restart(move.epoch(), move.to());
    }
  }

  /** Holds a stream back until its node can be told to seek. */
  void deferSeek(Position position) {
    RegionStream id = position.stream();
    deferredSeeks.put(id, position);
    StreamBuffer stream = handover.stream(id, Position.NO_EPOCH, position.logPosition());
    stream.unsentCommit = null;
    stream.restart(Position.NO_EPOCH, position.logPosition());
  }

  /**
   * Seeks a node's streams to what was returned. A temporary group loses its progress on a
   * reconnect.
   */
  void deferResume(int node, Set<RegionStream> existing) {
    for (StreamBuffer stream : streams.ofNode(node)) {
      if (existing.contains(stream.stream)) {
        deferSeek(stream.position());
      }
    }
  }

  List<Position> deferredSeeks(int node) {
    return deferredSeeks.values().stream().filter(p -> p.stream().node() == node).toList();
  }

  /**
   * Queues positions for {@link #unsentCommits}.
   *
   * @return false if one of them is obsolete
   */
  boolean commit(Collection<Position> positions) {
    boolean all = true;
    for (Position position : positions) {
      StreamBuffer stream = streams.get(position.stream());
      Position current = stream == null ? null : stream.inCurrentEpoch(position);
      if (stream == null
          || current == null
          || !mayCommit(stream)
          || deferredSeeks.containsKey(stream.stream)) {
        all = false;
      } else if (!stream.hasCommitted(current)) {
        stream.queueCommit(current);
      }
    }
    return all;
  }

  List<Position> unsentCommits(int node) {
    return streams.ofNode(node).stream()
        .flatMap(stream -> Stream.ofNullable(stream.unsentCommit))
        .toList();
  }

  /** The node has answered a commit, so it need not be sent again. */
  void commitAnswered(Position position, boolean stored) {
    StreamBuffer stream = streams.get(position.stream());
    if (stream == null) {
      return;
    }
    stream.commitAnswered(position, stored);
    if (!stored && !stream.assigned) {
      handover.forget(stream);
    }
  }
}
