package io.walfeed.replay.verify;

import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.common.DataType;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.RetryingReader;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.DeviceReader;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.source.IotdbReader;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.source.SourcePrivileges;
import io.walfeed.replay.source.TopicSelection;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Compares IoTDB with a replay's tables, by the checksums of each device and time range. */
public final class TopicComparison {
  /** A run of adjacent ranges in which a device differs. {@code until} is not included. */
  public record Mismatch(
      SourceDevice device, Instant from, Instant until, long sourcePoints, long targetPoints) {
    Mismatch followedBy(Mismatch next) {
      long inSource = sourcePoints + next.sourcePoints;
      return new Mismatch(device, from, next.until, inSource, targetPoints + next.targetPoints);
    }
  }

  public long devices;
  public long points;
  public long mismatches;
  private final long rangeSeconds;
  private final Consumer<Mismatch> report;

  public TopicComparison(long rangeSeconds, Consumer<Mismatch> report) {
    this.rangeSeconds = rangeSeconds;
    this.report = report;
  }

  public void run(ReplayConfig config, PgConnector postgres)
      throws SQLException, InterruptedException {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(config.source);
        RetryingReader target = new RetryingReader(postgres)) {
      TopicInfo topic = admin.describe(config.topic);
      String absent = "PostgreSQL at " + postgres + " has no replay named " + config.name;
      Optional<TargetCatalog> loaded = target.read(session -> loadCatalog(session, config, topic));
      TargetCatalog catalog = loaded.orElseThrow(() -> new FatalException(absent));
      IotdbConnector iotdb = new IotdbConnector(config.source, StallTracker.unreported());
      DataNodes nodes = DataNodes.of(admin.nodes());
      TopicSelection selection = new TopicSelection(topic, false);
      IotdbReader reader = iotdb.openReader(nodes, selection);
      try {
        SourcePrivileges.requireReadAccess(reader);
        IotdbReader.TargetDevices<SQLException> inTarget =
            table -> target.read(session -> catalog.devices(session, table));
        for (SourceDevice device : reader.devices(new TableId("", ""), catalog.ids(), inTarget)) {
          Map<String, DataType> types = new HashMap<>();
          RangeChecksums expected;
          try {
            expected = readSource(reader, device, types);
          } catch (RetryableException e) {
            // A row may be too large for one answer. The second try reads it column by column.
            reader.close();
            reader = iotdb.openReader(nodes, selection);
            expected = readSource(reader, device, types);
          }
          TargetCatalog.Tables tables = catalog.find(device.table());
          RangeChecksums found = new RangeChecksums(rangeSeconds, selection.timeUnit);
          if (tables != null) {
            TargetPointReader points = new TargetPointReader(tables.main(), types);
            found = target.read(session -> points.read(session, device.key(), rangeSeconds));
          }
          compare(device, expected, found);
        }
        SourcePrivileges.requireReadAccess(reader);
      } finally {
        reader.close();
      }
    }
  }

  private static Optional<TargetCatalog> loadCatalog(
      PgSession session, ReplayConfig config, TopicInfo topic) throws SQLException {
    StateStore store = StateSchema.exists(session) ? StateStore.find(session, config.name) : null;
    TargetState.ReplayRow row = store == null ? null : store.replayRow();
    if (store == null || row == null) {
      return Optional.empty();
    }
    FixedSettings stored = row.settings();
    String conflict =
        stored.conflictWith(FixedSettings.of(topic, stored.schema(), stored.narrow()));
    if (conflict != null) {
      throw new FatalException("replay " + config.name + " in this target " + conflict);
    }
    return Optional.of(new TargetCatalog(store, stored, false));
  }

  /** Also notes the type that IoTDB gives each series. */
  private RangeChecksums readSource(
      IotdbReader reader, SourceDevice device, Map<String, DataType> types)
      throws InterruptedException {
    TopicSelection selection = reader.selection();
    RangeChecksums checksums = new RangeChecksums(rangeSeconds, selection.timeUnit);
    DeviceReader.Sink<RuntimeException> sink =
        (rows, last) -> {
          checksums.add(rows);
          rows.columns().forEach(column -> types.put(column.id.name(), column.type));
          return true;
        };
    new DeviceReader(reader, device).read(selection.startTime, selection.endTime, sink);
    return checksums;
  }

  private void compare(SourceDevice device, RangeChecksums source, RangeChecksums target) {
    Set<Long> ranges = new TreeSet<>(source.ranges());
    ranges.addAll(target.ranges());
    Deque<Mismatch> found = new ArrayDeque<>();
    for (long range : ranges) {
      RangeChecksums.Sum expected = source.sum(range);
      RangeChecksums.Sum actual = target.sum(range);
      points += expected.count();
      if (!expected.equals(actual)) {
        Instant from = Instant.ofEpochSecond(range * rangeSeconds);
        Instant until = from.plusSeconds(rangeSeconds);
        Mismatch next = new Mismatch(device, from, until, expected.count(), actual.count());
        boolean adjoins = !found.isEmpty() && found.getLast().until.equals(from);
        found.add(adjoins ? found.removeLast().followedBy(next) : next);
      }
    }
    devices++;
    mismatches += found.size();
    found.forEach(report);
  }
}
