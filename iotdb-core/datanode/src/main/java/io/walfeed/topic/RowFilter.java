package io.walfeed.topic;

import io.walfeed.filter.Expression;
import io.walfeed.filter.Match;
import java.util.List;

/**
 * What a topic selects within one database. Matching a name is slow and its result never changes,
 * so the batch writers cache it.
 */
public interface RowFilter {
  boolean tableModel();

  /** The first timestamp selected. */
  long startTime();

  /** The last timestamp selected. */
  long endTime();

  /** True if {@link #match} would say ALL to every name. */
  boolean selectsEveryTarget();

  Match match(String deviceOrTable);

  /** The type and the category are codes of the {@link io.walfeed.protocol.ChangeLayout}. */
  boolean selectsColumn(String deviceOrTable, String column, byte type, byte category);

  /** What a row must pass, whichever of its columns are selected. */
  default List<Expression> expressions() {
    return List.of();
  }
}
