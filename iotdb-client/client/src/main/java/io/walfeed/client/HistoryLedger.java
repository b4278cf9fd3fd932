package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Requests;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A member's view of its group's progress in history, and of the parts that it has itself. It has
 * no connection, thread or clock.
 */
final class HistoryLedger {
  /**
   * A part that this member has.
   *
   * @param returned all before it has been returned by polls
   * @param rowsEnd after the last row that was
   */
  private record Held(long epoch, LogPosition returned, LogPosition rowsEnd) {}

  private final HistoryPart[] known = HistoryPart.unread();
  private final Map<Integer, Held> held = new TreeMap<>();

  /** Whether a commit or a seek has yet to reach any DataNode. */
  private boolean unsent;

  synchronized Requests.HistoryParts request(
      String topic, String group, String member, boolean lease) {
    unsent = false;
    return new Requests.HistoryParts(
        topic, group, member, List.of(known), List.copyOf(held.keySet()), lease);
  }

  synchronized void sendFailed() {
    unsent = true;
  }

  synchronized boolean hasUnsent() {
    return unsent;
  }

  /** Takes in a DataNode's copy. A part in a later epoch has gone to another member. */
  synchronized void learn(List<HistoryPart> parts) {
    parts.forEach(theirs -> known[theirs.part()] = known[theirs.part()].merge(theirs));
    held.entrySet().removeIf(one -> one.getValue().epoch != known[one.getKey()].epoch());
  }

  synchronized HistoryPart known(int part) {
    return known[part];
  }

  synchronized void hold(HistoryPart leased, LogPosition from) {
    held.put(
        leased.part(), new Held(leased.epoch(), from, LogPosition.min(from, leased.rowsEnd())));
  }

  synchronized void release(int part) {
    held.remove(part);
  }

  synchronized boolean holds(HistoryPart leased) {
    Held own = held.get(leased.part());
    return own != null && own.epoch == leased.epoch();
  }

  /**
   * Polls have returned all before that position, and a row just before it unless it is the end.
   */
  synchronized void returned(int part, LogPosition position) {
    held.computeIfPresent(
        part,
        (same, own) ->
            new Held(
                own.epoch, position, position.equals(HistoryPart.END) ? own.rowsEnd : position));
    commitEndIfNoRowIsLeft(part);
  }

  /** Other members wait for the end, and a program may commit only when it has been given rows. */
  private void commitEndIfNoRowIsLeft(int part) {
    Held own = held.get(part);
    if (own != null
        && own.returned.equals(HistoryPart.END)
        && !known[part].isFinished()
        && !known[part].position().isBefore(own.rowsEnd)) {
      known[part] = new HistoryPart(part, own.epoch, HistoryPart.END, own.rowsEnd);
      unsent = true;
    }
  }

  /** False if the part has gone to another member, or was moved, since the position was given. */
  synchronized boolean commit(Position position) {
    int part = position.stream().region();
    HistoryPart before = known[part];
    if (position.epoch() != Position.NO_EPOCH && position.epoch() != before.epoch()) {
      return false;
    }
    LogPosition place = position.logPosition();
    Held own = held.get(part);
    LogPosition rowsEnd = own == null ? place : LogPosition.min(place, own.rowsEnd);
    known[part] = before.merge(new HistoryPart(part, before.epoch(), place, rowsEnd));
    unsent |= !known[part].equals(before);
    commitEndIfNoRowIsLeft(part);
    return true;
  }

  /** Takes the part from whoever has it, and moves it. */
  synchronized void seek(Position position) {
    int part = position.stream().region();
    LogPosition place = position.logPosition();
    LogPosition rowsEnd = place.equals(HistoryPart.END) ? known[part].rowsEnd() : place;
    known[part] = new HistoryPart(part, known[part].epoch() + 1, place, rowsEnd);
    held.remove(part);
    unsent = true;
  }

  /**
   * Takes a part at a position that the program has stored. If the group has finished the part and
   * no row came after that position, it stays finished: what it holds by now is in the feed.
   */
  synchronized HistoryPart assign(int part, LogPosition from) {
    if (!known[part].isFinished() || from.isBefore(known[part].rowsEnd())) {
      seek(new Position(HistoryPositions.stream(part), from, Position.NO_EPOCH));
    }
    hold(known[part], known[part].position());
    return known[part];
  }

  /** A part that this member has and has not read to its end, at the position it has reached. */
  synchronized @Nullable HistoryPart nextUnread() {
    for (Map.Entry<Integer, Held> one : held.entrySet()) {
      Held own = one.getValue();
      if (!own.returned.equals(HistoryPart.END)) {
        return new HistoryPart(one.getKey(), own.epoch, own.returned, own.rowsEnd);
      }
    }
    return null;
  }

  /** Where each part that this member has stands. */
  synchronized Map<RegionStream, Position> positions() {
    Map<RegionStream, Position> positions = new TreeMap<>();
    held.forEach(
        (part, own) -> {
          RegionStream stream = HistoryPositions.stream(part);
          positions.put(stream, new Position(stream, own.returned, own.epoch));
        });
    return positions;
  }

  /** How far the part is committed, or has been returned by this member. */
  synchronized LogPosition reached(int part) {
    Held own = held.get(part);
    return own == null ? known[part].position() : own.returned;
  }

  /**
   * Whether the feed may begin. Another member's rows must be committed by then, since they would
   * otherwise be applied on top of newer changes.
   */
  synchronized boolean isFinished() {
    for (int part = 0; part < known.length; part++) {
      if (!reached(part).equals(HistoryPart.END)) {
        return false;
      }
    }
    return true;
  }
}
