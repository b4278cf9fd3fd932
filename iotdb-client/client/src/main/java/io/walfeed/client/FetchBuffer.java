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
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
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

  private final long maxBytes;
  private final Map<Integer, NodeBuffer> nodes = new HashMap<>();
  private final BufferedStreams streams = new BufferedStreams();
  private final Map<RegionStream, Position> deferredSeeks = new HashMap<>();
  private final Map<RegionStream, Position> deferredCommits = new HashMap<>();
  private final UnreportedLosses losses = new UnreportedLosses();
  private final StreamOwnership ownership;
  private long seekCount;
  private long mergingUntilMs = Long.MIN_VALUE;

  FetchBuffer(long maxBytes, @Nullable Assignment assignment) {
    this.maxBytes = maxBytes;
    this.ownership = new StreamOwnership(assignment);
  }

  StreamOwnership ownership() {
    return ownership;
  }

  UnreportedLosses losses() {
    return losses;
  }

  private NodeBuffer node(int id) {
    NodeBuffer node = nodes.get(id);
    if (node == null) {
      node = new NodeBuffer();
      nodes.put(id, node);
      divideMemory();
    }
    return node;
  }

  private void divideMemory() {
    long count = Math.max(1, nodes.values().stream().filter(node -> !node.removed).count());
    nodes.values().forEach(node -> node.setMemory(Math.max(2, maxBytes / count), count == 1));
  }

  /** A fetcher has joined its node, where the group stands as described. */
  void joined(int id, List<Replies.Stream> described) {
    node(id).up = true;
    for (Replies.Stream stream : described) {
      LogPosition committed = stream.committed();
      RegionStream found = RegionStream.of(stream.id());
      if (committed != null && (!ownership.isManual() || streams.get(found) != null)) {
        Position forgotten =
            stream(found, stream.epoch(), committed).forgottenCommit(stream.epoch(), committed);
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
    node.removed = false;
    divideMemory();
    if (failure == null || failure.kind() == WalfeedException.Kind.UNAVAILABLE) {
      node.failure.clear();
    } else {
      node.failure.raise(failure);
    }
  }

  /** A claim can come before its fetcher, and would end at once on a node that has left. */
  void nodeListed(int id) {
    if (nodes.containsKey(id) && node(id).removed) {
      nodeDown(id, null);
    }
  }

  /** A node has left the cluster. What it sent is still returned. */
  void nodeRemoved(int id) {
    node(id).removed = true;
    node(id).failure.clear();
    divideMemory();
    for (StreamBuffer stream : streams.values()) {
      if (stream.node.removed) {
        stream.assigned = false;
        stream.failure.clear();
      }
    }
    ownership.nodeRemoved(id);
    deferredSeeks.keySet().removeIf(stream -> stream.node() == id);
    deferredCommits.keySet().removeIf(stream -> stream.node() == id);
  }

  /** A node that has left counts until its loss is reported, so that none is overlooked. */
  SortedSet<Integer> missingNodes() {
    SortedSet<Integer> missing = new TreeSet<>(nodes.keySet());
    missing.removeIf(id -> node(id).up || (node(id).removed && !losses.isRemovalUnreported(id)));
    return missing;
  }

  Set<Integer> upNodes() {
    return nodes.keySet().stream().filter(this::isUp).collect(Collectors.toSet());
  }

  private boolean isUp(int id) {
    NodeBuffer node = nodes.get(id);
    return node != null && node.up;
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
      dropOtherStreams(fetched.node, assigned);
    }
  }

  private void dropOtherStreams(int node, Set<RegionStream> assigned) {
    for (StreamBuffer stream : streams.values()) {
      if (stream.stream.node() == node && !assigned.contains(stream.stream)) {
        // Its new member starts from what was committed, and so gets all that is dropped here.
        stream.assigned = false;
        stream.failure.clear();
        stream.discard();
        ownership.lose(stream.stream);
      }
    }
  }

  boolean hasUnassignedStreams(int node) {
    return streams.values().stream().anyMatch(s -> s.stream.node() == node && !s.assigned);
  }

  /** Drops the node's streams that it no longer sends to us, and that no longer exist. */
  void forgetUnassignedStreams(int node, Set<RegionStream> existing) {
    for (StreamBuffer stream : List.copyOf(streams.values())) {
      if (stream.stream.node() == node && !stream.assigned && !existing.contains(stream.stream)) {
        forget(stream);
      }
    }
  }

  private void forget(StreamBuffer stream) {
    stream.discard();
    ownership.lose(stream.stream);
    if (ownership.claims() && ownership.isReported(stream.stream)) {
      // The program may still ask for its position, to store it with the changes that it holds.
      return;
    }
    streams.remove(stream);
    deferredCommits.remove(stream.stream);
  }

  /**
   * The stream, restarted if the epoch is new, or null if the reply predates this consumer's last
   * seek.
   */
  private @Nullable StreamBuffer streamInEpoch(
      RegionStream id, long epoch, LogPosition start, Fetched fetched) {
    if (ownership.claims()) {
      return claimedStream(id, epoch, start, fetched);
    }
    StreamBuffer stream = stream(id, epoch, start);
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

  /** The stream, or null unless that is the epoch of this consumer's claim. */
  private @Nullable StreamBuffer claimedStream(
      RegionStream id, long epoch, LogPosition start, Fetched fetched) {
    Long claimed = ownership.epochOf(id);
    if (claimed != null && claimed == epoch) {
      return streams.get(id);
    }
    if (claimed != null && epoch < claimed && fetched.seeks != seekCount) {
      return null;
    }
    if (claimed != null) {
      fence(stream(id, epoch, start));
    }
    if (!ownership.isManual()) {
      // The region's merge waits for it from now on.
      stream(id, epoch, start).assigned = true;
      ownership.want(id, null);
    }
    return null;
  }

  private void fence(StreamBuffer stream) {
    stream.discard();
    stream.failure.clear();
    ownership.fence(stream.stream);
  }

  /**
   * After a reconnect, ends the claim of a stream in which the group has committed changes that we
   * have not had. A member that does not claim can do that while we are away, in our own epoch.
   */
  void fenceIfOvertaken(Replies.StreamHistory history) {
    StreamBuffer stream = streams.get(RegionStream.of(history.id()));
    if (stream != null
        && ownership.epochOf(stream.stream) != null
        && stream.lacks(history.selectedEnd())) {
      fence(stream);
    }
  }

  /** Starts a stream after the DataNode has granted a claim. */
  void claimed(Replies.Move move) {
    seekCount++;
    RegionStream id = RegionStream.of(move.stream());
    deferredCommits.remove(id);
    StreamBuffer stream = stream(id, move.epoch(), move.to());
    stream.restart(move.epoch(), move.to());
    stream.assigned = true;
    ownership.gain(id, move.epoch());
  }

  /** Stops reading a stream at the program's wish. */
  void release(RegionStream id) {
    ownership.release(id);
    forgetUnlessWanted(id);
  }

  /** The program knows that it has lost the stream. */
  void lossReported(RegionStream id) {
    if (ownership.lossReported(id) && ownership.claims()) {
      forgetUnlessWanted(id);
    }
  }

  private void forgetUnlessWanted(RegionStream id) {
    StreamBuffer stream = streams.get(id);
    if (stream != null && !ownership.isWanted(id)) {
      forget(stream);
    }
  }

  List<StreamOwnership.Wanted> dueClaims(long nowMs) {
    return ownership.dueClaims(nowMs, this::isUp);
  }

  /** Whether streams have to be claimed or reported before the next {@link #take}. */
  boolean hasMoves(long nowMs) {
    return ownership.needsAttention(nowMs, this::isUp);
  }

  void setPaused(RegionStream id, boolean pause) {
    ownership.setPaused(id, pause);
    StreamBuffer stream = streams.get(id);
    if (stream != null) {
      stream.setPaused(pause);
      streams.mayHaveChanges(stream);
    }
  }

  private StreamBuffer stream(RegionStream id, long epoch, LogPosition start) {
    StreamBuffer stream = streams.get(id);
    if (stream == null) {
      stream = new StreamBuffer(id, node(id.node()), epoch, start);
      stream.setPaused(ownership.isPaused(id));
      streams.add(stream);
    }
    return stream;
  }

  /**
   * The changes that are ready, in order.
   *
   * @throws WalfeedException if a stream or node has failed, and all before that has been taken
   */
  List<Change> take(long nowMs) {
    losses.throwIfDue(id -> node(id).bytes == 0);
    if (nodes.values().stream().anyMatch(node -> node.removed)) {
      streams.values().stream()
          .filter(stream -> stream.node.removed && stream.isEmpty())
          .toList()
          .forEach(this::forget);
    }
    streams.throwIfDue(nowMs);
    for (NodeBuffer node : nodes.values()) {
      if (node.bytes == 0) {
        node.failure.throwIfDue(nowMs);
      }
    }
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
    deferredCommits.remove(id);
    StreamBuffer stream = stream(id, move.epoch(), move.to());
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
    deferredCommits.remove(id);
    stream(id, Position.NO_EPOCH, position.logPosition())
        .restart(Position.NO_EPOCH, position.logPosition());
  }

  /**
   * Seeks a node's streams to what was returned. A temporary group loses its progress on a
   * reconnect.
   */
  void deferResume(int node, Set<RegionStream> existing) {
    for (StreamBuffer stream : List.copyOf(streams.values())) {
      if (stream.stream.node() == node && existing.contains(stream.stream)) {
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
        deferredCommits.merge(
            stream.stream, current, (a, b) -> a.epoch() == b.epoch() && b.isBefore(a) ? a : b);
      }
    }
    return all;
  }

  List<Position> unsentCommits(int node) {
    return deferredCommits.values().stream().filter(p -> p.stream().node() == node).toList();
  }

  /** The node has answered a commit, so it need not be sent again. */
  void commitAnswered(Position position, boolean stored) {
    RegionStream id = position.stream();
    Position queued = deferredCommits.get(id);
    if (queued != null && position.equals(queued) && position.epoch() == queued.epoch()) {
      deferredCommits.remove(id);
    }
    StreamBuffer stream = streams.get(id);
    if (stream != null && stored) {
      stream.confirm(position);
    } else if (stream != null && !stream.assigned) {
      forget(stream);
    }
  }
}
