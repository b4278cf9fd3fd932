package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.RecordedDeletes;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A replay's state, as its target has stored it.
 *
 * @param running whether a process has it at the moment
 * @param options the flags that are stored with it, as on a command line
 * @param tables quoted, with their schema
 * @param lastChange when the newest change that it has applied reached IoTDB; null if there is none
 * @param gaps each with its cause and range. The replay stops until a backfill fills them.
 * @param backfills those that are running or still to do
 * @param recordedDeletes those that an archive has not carried out
 */
public record ReplayStatus(
    String name,
    String topic,
    boolean running,
    String options,
    List<String> tables,
    @Nullable Instant lastChange,
    List<String> gaps,
    List<String> backfills,
    long rejects,
    long recordedDeletes) {
  static ReplayStatus read(StateStore store) throws SQLException {
    TargetState.ReplayRow row = requireNonNull(store.replayRow());
    boolean current = StateSchema.isCurrent(store.session());
    long lastArrivalMs =
        store.checkpoints().values().stream().mapToLong(Checkpoint::arrivalMs).max().orElse(0);
    List<Backfill> backfills = new ArrayList<>(store.backfills());
    backfills.addAll(current ? store.requests() : List.of());
    List<FeedGap> gaps = StateSchema.hasGaps(store.session()) ? store.gaps() : List.of();
    return new ReplayStatus(
        store.name(),
        row.settings().topic(),
        ReplayLocks.isOwned(store),
        flags(row, store.options()),
        new NameRegistry(store.session(), store.id()).allTables(),
        lastArrivalMs == 0 ? null : Instant.ofEpochMilli(lastArrivalMs),
        gaps.stream().map(FeedGap::description).toList(),
        backfills.stream().map(Backfill::toString).toList(),
        new RejectedRows(store).count(),
        current ? new RecordedDeletes(store).count() : 0);
  }

  private static String flags(TargetState.ReplayRow row, TableOptions options) {
    long hours = Duration.ofMillis(options.partitionMs()).toHours();
    String index = options.timeIndex().isEmpty() ? "none" : options.timeIndex();
    return "--schema "
        + row.settings().schema()
        + " --layout "
        + (row.settings().narrow() ? "narrow" : "wide")
        + (row.latest() ? " --latest" : "")
        + (options.rejects() ? " --rejects" : "")
        + (options.keepDeleted() ? " --keep-deleted" : "")
        + (hours == 0 ? "" : " --partition " + (hours % 24 == 0 ? hours / 24 + "d" : hours + "h"))
        + (index.equals(TableOptions.DEFAULTS.timeIndex()) ? "" : " --time-index " + index)
        + (options.mapping().equals(Mapping.NONE) ? "" : " " + options.mapping());
  }
}
