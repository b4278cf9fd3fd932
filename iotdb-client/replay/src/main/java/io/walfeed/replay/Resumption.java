package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reconciles the target's progress with the group's, at the start of a run. The target is the
 * authority: the group only has to keep the WAL for it.
 */
final class Resumption {
  /** Where the group stands in one stream. */
  record Standing(StreamId stream, LogPosition beginning, LogPosition committed, long epoch) {}

  /** Where each stream goes on from. */
  final Map<StreamId, Mark> marks = new HashMap<>();

  /** The streams that the group must be moved in, to their marks. */
  final List<StreamId> seeks = new ArrayList<>();

  /** The streams in which changes were passed over. */
  final List<StreamId> gaps = new ArrayList<>();

  /**
   * Decides for each stream.
   *
   * @param first the replay is new to this target
   * @param mayCopy a copy can make up for a gap, so a reset that skips forward is honoured
   */
  Resumption(Map<StreamId, Mark> stored, List<Standing> standings, boolean first, boolean mayCopy) {
    marks.putAll(stored);
    for (Standing group : standings) {
      Mark mark = stored.get(group.stream);
      LogPosition position = group.committed;
      if (first) {
        // The new epoch tells any other target of this group that it has been moved.
        seeks.add(group.stream);
      } else if (mark == null) {
        if (group.epoch != 0) {
          gaps.add(group.stream);
        }
      } else if (!mark.position().isBefore(group.committed)) {
        position = mark.position();
      } else {
        // The agent also commits by itself, over what the topic does not select.
        boolean moved = group.epoch != mark.epoch();
        if (!mark.position().isBefore(group.beginning) && !(moved && mayCopy)) {
          position = mark.position();
          seeks.add(group.stream);
        } else if (moved) {
          gaps.add(group.stream);
        }
      }
      marks.put(group.stream, new Mark(position, group.epoch, mark == null ? 0 : mark.arrivalMs()));
    }
  }
}
