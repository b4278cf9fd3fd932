package io.walfeed.client;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.Requests;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Which streams a consumer reads, which it has still to claim, and what its program has been told
 * of that. Fetchers change the truth at any time, but the program learns of it only within a poll,
 * so that its view holds still while it processes what a poll returned.
 *
 * <p>It is part of the {@link FetchBuffer}, and like that has no thread, lock or clock.
 */
final class StreamOwnership {
  /** A claim that is still to be made. Its position is null if the program gave none. */
  record Wanted(RegionStream stream, @Nullable Position position, long dueMs) {}

  private final @Nullable Assignment assignment;

  /** With the epoch of each claim, if the consumer claims. */
  private final Map<RegionStream, Long> owned = new HashMap<>();

  /** The same for streams that the program has assigned, while their DataNode has left. */
  private final Map<RegionStream, Long> suspended = new HashMap<>();

  /** Each of these is owned, or is in {@link #lost}. */
  private final Set<RegionStream> reported = new HashSet<>();

  /** The program believes that it reads these, and has lost them, even if they have come back. */
  private final SortedSet<RegionStream> lost = new TreeSet<>();

  /** Those of the lost that another claim or a reset has taken. */
  private final SortedSet<RegionStream> fenced = new TreeSet<>();

  private final Map<RegionStream, Wanted> wanted = new HashMap<>();
  private final Set<RegionStream> paused = new HashSet<>();
  private long selectionVersion;

  StreamOwnership(@Nullable Assignment assignment) {
    this.assignment = assignment;
  }

  /** Whether a stream is read only in the epoch of a claim, instead of following the group. */
  boolean claims() {
    return assignment != null;
  }

  boolean isManual() {
    return assignment == Assignment.MANUAL;
  }

  /** Null if the stream is not owned. */
  @Nullable Long epochOf(RegionStream stream) {
    return owned.get(stream);
  }

  boolean isReported(RegionStream stream) {
    return reported.contains(stream);
  }

  void gain(RegionStream stream, long epoch) {
    owned.put(stream, epoch);
    if (claims()) {
      wanted.remove(stream);
      selectionVersion++;
    }
  }

  void lose(RegionStream stream) {
    if (owned.remove(stream) != null) {
      selectionVersion += claims() ? 1 : 0;
      if (reported.contains(stream)) {
        lost.add(stream);
      }
    }
    wanted.remove(stream);
  }

  /** Loses a stream to another claim or to a reset. */
  void fence(RegionStream stream) {
    lose(stream);
    if (isManual()) {
      fenced.add(stream);
    }
  }

  /** A stream turns out to have ended before it could be claimed. Whoever assigned it is told. */
  void ended(RegionStream stream) {
    lose(stream);
    if (isManual()) {
      lost.add(stream);
    }
  }

  void nodeRemoved(int node) {
    wanted.keySet().stream()
        .filter(stream -> stream.node() == node)
        .toList()
        .forEach(this::cannotClaim);
  }

  /**
   * The stream's DataNode has left the cluster, so the program is told that it has ended. A retired
   * one can return, though, and then nobody else would claim an assigned stream.
   */
  void cannotClaim(RegionStream stream) {
    if (isManual()) {
      lost.add(stream);
    } else {
      lose(stream);
    }
  }

  /** The same for a stream that is claimed. False if there is no claim to keep. */
  boolean suspend(RegionStream stream) {
    Long epoch = owned.get(stream);
    if (epoch != null && isManual()) {
      lose(stream);
      suspended.put(stream, epoch);
    }
    return suspended.containsKey(stream);
  }

  /** Undoes {@link #suspend}. False if the stream is not owned afterwards. */
  boolean resume(RegionStream stream) {
    Long epoch = suspended.remove(stream);
    if (epoch != null) {
      gain(stream, epoch);
    }
    return owned.containsKey(stream);
  }

  /** The program gives a stream up, and so need not be told. */
  void release(RegionStream stream) {
    lose(stream);
    lossReported(stream);
    fenced.remove(stream);
    suspended.remove(stream);
  }

  /** Does nothing if a claim is already waiting. */
  void want(RegionStream stream, @Nullable Position position) {
    wanted.putIfAbsent(stream, new Wanted(stream, position, Long.MIN_VALUE));
  }

  /** Whether the consumer reads the stream, or may do so again with no word from the program. */
  boolean isKept(RegionStream stream) {
    return wanted.containsKey(stream) || owned.containsKey(stream) || suspended.containsKey(stream);
  }

  void postpone(RegionStream stream, long dueMs) {
    wanted.computeIfPresent(stream, (id, old) -> new Wanted(id, old.position, dueMs));
  }

  /** A stream is claimed again only when the program knows that it lost it. */
  List<Wanted> dueClaims(long nowMs, IntPredicate isUp) {
    return wanted.values().stream()
        .filter(one -> one.dueMs <= nowMs && isUp.test(one.stream.node()))
        .filter(one -> !lost.contains(one.stream))
        .sorted(Comparator.comparing(Wanted::stream))
        .toList();
  }

  /** Whether the polling thread has something to do before it takes more changes. */
  boolean needsAttention(long nowMs, IntPredicate isUp) {
    return !lost.isEmpty()
        || !fenced.isEmpty()
        || owned.size() != reported.size()
        || (!wanted.isEmpty() && !dueClaims(nowMs, isUp).isEmpty());
  }

  SortedSet<RegionStream> unreportedLosses() {
    return new TreeSet<>(lost);
  }

  /** False if the program has released the stream meanwhile, and perhaps assigned it again. */
  boolean lossReported(RegionStream stream) {
    return lost.remove(stream) && reported.remove(stream);
  }

  SortedSet<RegionStream> takeFenced() {
    SortedSet<RegionStream> taken = new TreeSet<>(fenced);
    taken.removeAll(lost);
    fenced.removeAll(taken);
    return taken;
  }

  /** The streams that count as reported from now on. */
  SortedSet<RegionStream> takeGains() {
    SortedSet<RegionStream> gained = new TreeSet<>(owned.keySet());
    gained.removeAll(reported);
    reported.addAll(gained);
    return gained;
  }

  boolean isPaused(RegionStream stream) {
    return paused.contains(stream);
  }

  Set<RegionStream> paused() {
    return Collections.unmodifiableSet(new TreeSet<>(paused));
  }

  void setPaused(RegionStream stream, boolean pause) {
    if (pause ? paused.add(stream) : paused.remove(stream)) {
      selectionVersion++;
    }
  }

  /** Changes whenever a {@link #selection} does. */
  long selectionVersion() {
    return selectionVersion;
  }

  Requests.Selection selection(int node) {
    return new Requests.Selection(
        owned.entrySet().stream()
            .filter(claim -> claims() && claim.getKey().node() == node)
            .map(claim -> new Requests.StreamEpoch(claim.getKey().id(), claim.getValue()))
            .toList(),
        paused.stream().filter(stream -> stream.node() == node).map(RegionStream::id).toList());
  }
}
