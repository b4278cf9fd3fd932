package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * What the members of a group may be given of one stream, whose changes are numbered from 0. It
 * knows nothing of positions, epochs or batches. Members are numbered in the order of joining.
 */
final class DeliveryOracle {
  /** What the group has had since the last seek, and all that lies before that seek's target. */
  private final BitSet covered = new BitSet();

  /** The last change that each member got, since the last seek that it is sure to have followed. */
  private final Map<Integer, Integer> lastOf = new HashMap<>();

  /** The same since the last crash, which a member may not have noticed when it commits. */
  private final Map<Integer, Integer> toCommitBy = new HashMap<>();

  /** For each member, the first change that was not committed when it joined. */
  private final Map<Integer, Integer> firstOwedTo = new HashMap<>();

  /** Members up to this one may still hold changes from before the last seek, or follow it late. */
  private int lastStale = -1;

  /** Unless it made that seek itself, and has returned from it. */
  private int seeker = -1;

  private int newest = -1;
  private int committed;

  void joined(int member) {
    newest = member;
    firstOwedTo.put(member, committed);
  }

  /** The broker has moved the group, to just before that change. */
  void moved(int target) {
    covered.clear();
    covered.set(0, target);
    lastOf.clear();
    toCommitBy.clear();
    firstOwedTo.clear();
    lastStale = newest;
    seeker = -1;
    committed = target;
  }

  /** That member's call has made the last move, and nothing from before may reach it any more. */
  void seekReturned(int member) {
    seeker = member;
    firstOwedTo.put(member, committed);
  }

  /** A DataNode that crashes may forget commits. */
  void crashed() {
    committed = 0;
    toCommitBy.clear();
    firstOwedTo.clear();
  }

  /** The member has been told that all it was given is committed. */
  void committed(int member) {
    committed = Math.max(committed, toCommitBy.getOrDefault(member, -1) + 1);
  }

  void delivered(int member, int change) {
    if (member > lastStale || member == seeker) {
      String what = "member " + member + " got change " + change;
      assertTrue(
          what + ", which skips some; the group has " + covered, covered.nextClearBit(0) >= change);
      assertTrue(what + " after " + lastOf.get(member), change > lastOf.getOrDefault(member, -1));
      assertTrue(what + ", which was committed", change >= firstOwedTo.getOrDefault(member, 0));
      lastOf.put(member, change);
      toCommitBy.put(member, change);
    }
    covered.set(change);
  }

  boolean hasAll(int written) {
    return covered.nextClearBit(0) >= written;
  }

  void assertHasAll(int written) {
    assertEquals("the first change that never came", written, covered.nextClearBit(0));
  }
}
