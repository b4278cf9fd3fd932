package io.walfeed.replay.model;

import static java.util.Objects.requireNonNullElse;

import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;

/**
 * The options that shape a replay's tables. They are stored in the target, so that a run or a
 * command that leaves them out does the same as the run before.
 *
 * @param partitionMs the length of a partition; 0 for none
 * @param timeIndex the index method for a new table's time column; empty for no index
 * @param keepDeleted the target is an archive
 * @param rejects whether the last run set rows aside
 */
public record TableOptions(
    Mapping mapping, long partitionMs, String timeIndex, boolean keepDeleted, boolean rejects) {
  public static final TableOptions DEFAULTS =
      new TableOptions(Mapping.NONE, 0, "btree", false, false);

  /** These options with those of a new run. Once there are tables, the mapping must not change. */
  public TableOptions updatedBy(ReplayConfig run, boolean hasTables) {
    Mapping given = new Mapping(run.maps, run.renames, run.lowerCase);
    boolean leftOut = given.equals(Mapping.NONE);
    if (hasTables && !leftOut && !given.equals(mapping)) {
      String message =
          "replay %s made its tables with %s, and that cannot change. For another mapping, use"
              + " another --name and --schema, or start afresh: walfeed replays forget --drop-tables";
      throw new FatalException(message.formatted(run.name, mapping));
    }
    if ((keepDeleted || run.keepDeleted) && run.allowErase) {
      throw refusalToErase(run.name);
    }
    return new TableOptions(
        leftOut ? mapping : given,
        requireNonNullElse(run.partitionMs, partitionMs),
        requireNonNullElse(run.timeIndex, timeIndex),
        keepDeleted || run.keepDeleted,
        run.requestsOnly ? rejects : run.rejects);
  }

  public static FatalException refusalToErase(String replay) {
    return new FatalException(
        "replay " + replay + " is an archive (--keep-deleted), so it refuses --allow-erase");
  }
}
