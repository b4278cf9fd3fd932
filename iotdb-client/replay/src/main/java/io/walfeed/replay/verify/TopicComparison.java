package io.walfeed.replay.verify;

import io.walfeed.client.TopicInfo;
import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.RetryingReader;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.DeviceGroup;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.source.IotdbReader;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.StallTracker;
import io.walfeed.replay.verify.SourceChecksums.OfDevice;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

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
      Supplier<IotdbReader> connector = () -> iotdb.openReader(nodes, selection);
      List<DeviceGroup> groups;
      try (IotdbReader reader = connector.get()) {
        reader.requireReadAccess();
        IotdbReader.TargetDevices<SQLException> inTarget =
            table -> target.read(session -> catalog.devices(session, table));
        List<SourceDevice> all = reader.devices(new TableId("", ""), catalog.ids(), inTarget);
        groups = DeviceGroup.plan(reader, all, device -> true, device -> true);
      }
      try (SourceChecksums source = new SourceChecksums(connector, groups, rangeSeconds)) {
        for (List<OfDevice> next = source.next(); !next.isEmpty(); next = source.next()) {
          compare(next, target, catalog);
        }
      }
      try (IotdbReader reader = connector.get()) {
        reader.requireReadAccess();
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
    return Optional.of(TargetCatalog.forReading(store, stored));
  }

  private void compare(List<OfDevice> group, RetryingReader target, TargetCatalog catalog)
      throws SQLException {
    TargetCatalog.Tables tables = catalog.find(group.get(0).device().table());
    Map<DeviceKey, RangeChecksums> found =
        tables == null
            ? Map.of()
            : target.read(
                session -> new TargetPointReader(tables.main(), rangeSeconds).read(session, group));
    RangeChecksums none = new RangeChecksums(rangeSeconds, TimeUnit.SECONDS);
    for (OfDevice source : group) {
      compare(source.device(), source.checksums(), found.getOrDefault(source.device().key(), none));
    }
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
