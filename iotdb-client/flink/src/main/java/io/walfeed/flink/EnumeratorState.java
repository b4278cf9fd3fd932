package io.walfeed.flink;

import java.util.List;
import org.apache.flink.util.FlinkRuntimeException;

/**
 * The enumerator's part of a checkpoint.
 *
 * @param started false if the checkpoint came before the start positions were known
 * @param regions every region that has a split, in the order of discovery
 * @param unreadParts the parts of history that no reader has reported as read
 * @param unassigned the splits that no reader has
 */
record EnumeratorState(
    String topic,
    String group,
    boolean bounded,
    boolean started,
    List<Integer> regions,
    List<Integer> unreadParts,
    List<WalfeedSplit> unassigned) {

  /** Positions mean nothing for another topic, and only their own group has retained the rest. */
  void checkFits(SourceSettings settings) {
    if (!topic.equals(settings.topic())
        || !group.equals(settings.group())
        || bounded != settings.bounded()) {
      throw new FlinkRuntimeException(
          "the checkpoint is of %s, but the job has %s; undo that change, or start without it"
              .formatted(
                  describe(topic, group, bounded),
                  describe(settings.topic(), settings.group(), settings.bounded())));
    }
  }

  private static String describe(String topic, String group, boolean bounded) {
    return "%s source with topic %s and group %s"
        .formatted(bounded ? "a bounded" : "an unbounded", topic, group);
  }
}
