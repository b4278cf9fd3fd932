package io.walfeed.cli;

import io.walfeed.replay.Replay;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A replay's progress and counters at one moment.
 *
 * @param stall null unless work is stuck
 */
record ReplayReport(
    Replay.Progress progress,
    Replay.Erasures erasures,
    Replay.@Nullable Stall stall,
    Replay.Workload workload,
    boolean standby) {
  static ReplayReport of(Replay replay) {
    return new ReplayReport(
        replay.progress(),
        replay.erasures(),
        replay.stall().orElse(null),
        replay.workload(),
        replay.isStandby());
  }

  /** One word. */
  String state() {
    if (standby) {
      return "standby";
    }
    boolean waiting = stall != null && progress.state() != Replay.State.RETRYING;
    return waiting ? "waiting" : progress.state().name().toLowerCase(Locale.ROOT);
  }

  /** Whether this process is applying changes, or could if there were any. */
  boolean isReady() {
    return Set.of("following", "copying").contains(state());
  }

  String totals() {
    return String.format(Locale.ROOT, "%,d rows applied", progress.rows())
        + count(progress.copiedRows(), "copied")
        + count(progress.rejectedRows(), "rejected")
        + count(erasures.deletedRows(), "deleted")
        + count(erasures.erasedRows(), "erased")
        + count(erasures.leftRows(), "left that IoTDB does not return");
  }

  private static String count(long rows, String what) {
    return rows == 0 ? "" : String.format(Locale.ROOT, ", %,d %s", rows, what);
  }
}
