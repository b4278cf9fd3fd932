package io.walfeed.group;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A group's progress in its topic's history, and which member reads which part. The members read
 * history by query, so this is all that the agent knows of it.
 */
public final class HistoryParts {
  private final HistoryPart[] parts = HistoryPart.unread();

  /** By part, the id of the member that has it in its present epoch. This is not saved. */
  private final @Nullable String[] holders = new String[HistoryPart.COUNT];

  /**
   * What an exchange came to.
   *
   * @param parts those that have been begun
   * @param leased the part that the member is to read next, if it asked for one and one is free
   * @param newEpoch an epoch has risen. It serves as a fencing token, so it must be saved at once.
   */
  public record Outcome(
      List<HistoryPart> parts, @Nullable Integer leased, boolean changed, boolean newEpoch) {}

  HistoryParts(List<HistoryPart> saved) {
    saved.forEach(part -> parts[part.part()] = part);
  }

  /**
   * Takes in what a member knows, and may give it a part.
   *
   * @param held the parts that it has, each in the epoch of its entry in {@code known}. It gives up
   *     any other that has an entry there.
   * @param connected tells whether a member is still in the group, and so keeps its parts
   */
  synchronized Outcome exchange(
      String member,
      List<HistoryPart> known,
      Collection<Integer> held,
      boolean lease,
      Predicate<String> connected) {
    List<HistoryPart> before = List.of(parts);
    for (HistoryPart theirs : known) {
      int part = theirs.part();
      parts[part] = parts[part].merge(theirs);
      if (theirs.epoch() == parts[part].epoch() && held.contains(part)) {
        holders[part] = member;
      } else if (parts[part].epoch() > before.get(part).epoch() || member.equals(holders[part])) {
        holders[part] = null;
      }
    }
    Integer leased = null;
    for (int part = 0; lease && leased == null && part < parts.length; part++) {
      String holder = holders[part];
      boolean free = holder == null || !(holder.equals(member) || connected.test(holder));
      if (free && !parts[part].isFinished()) {
        parts[part] = parts[part].inNextEpoch();
        holders[part] = member;
        leased = part;
      }
    }
    List<HistoryPart> after = List.of(parts);
    boolean newEpoch = after.stream().anyMatch(one -> one.epoch() > before.get(one.part()).epoch());
    return new Outcome(begun(), leased, !after.equals(before), newEpoch);
  }

  /** The parts that have been begun. */
  synchronized List<HistoryPart> begun() {
    return Stream.of(parts)
        .filter(part -> part.epoch() > 0 || LogPosition.ZERO.isBefore(part.position()))
        .toList();
  }
}
