package io.walfeed.replay.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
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
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.StallTracker;
import io.walfeed.replay.verify.SourceChecksums.OfDevice;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Reads the checksums of the same devices from IoTDB and from a replay's tables. */
final class ComparedSides implements AutoCloseable {
  /** Takes one device's checksums, of IoTDB and of the target. */
  interface Sink {
    void accept(SourceDevice device, RangeChecksums source, RangeChecksums target)
        throws SQLException, InterruptedException;
  }

  /** How far the replay is, and the backfills that a running one has yet to finish. */
  record Applied(Map<RegionStream, Checkpoint> checkpoints, List<Backfill> unfinished) {}

  final ReplayConfig config;
  final TopicInfo topic;
  private final PgConnector postgres;
  private final RetryingReader target;
  private final Supplier<IotdbReader> iotdb;

  ComparedSides(ReplayConfig config, PgConnector postgres) throws SQLException {
    this.config = config;
    this.postgres = postgres;
    try (WalfeedAdmin admin = WalfeedAdmin.connect(config.source)) {
      topic = admin.describe(config.topic);
      IotdbConnector connector = new IotdbConnector(config.source, StallTracker.unreported());
      DataNodes nodes = DataNodes.of(admin.nodes());
      TopicSelection selection = new TopicSelection(topic, false);
      iotdb = () -> connector.openReader(nodes, selection);
    }
    target = new RetryingReader(postgres);
  }

  /** The tables as they are now. A running replay adds tables and columns. */
  TargetCatalog catalog() throws SQLException {
    return target.read(
        session -> {
          StateStore store = store(session);
          FixedSettings stored = requireNonNull(store.replayRow()).settings();
          stored.requireSame(
              FixedSettings.of(topic, stored.schema(), stored.narrow()), config.name);
          return TargetCatalog.forReading(store, stored);
        });
  }

  private StateStore store(PgSession session) throws SQLException {
    return StateStore.all(session).stream()
        .filter(store -> store.name().equals(config.name))
        .findAny()
        .orElseThrow(
            () ->
                new FatalException(
                    "PostgreSQL at " + postgres + " has no replay named " + config.name));
  }

  /** The checkpoints come first: a backfill is stored with the checkpoint of its cause. */
  Applied applied() throws SQLException {
    return target.read(
        session -> {
          StateStore store = store(session);
          Map<RegionStream, Checkpoint> checkpoints = store.checkpoints();
          return new Applied(
              checkpoints, ReplayLocks.isOwned(store) ? store.backfills() : List.of());
        });
  }

  /** The wanted devices of either side. Unless they {@code mayShare} a query, each is alone. */
  List<DeviceGroup> plan(TargetCatalog catalog, Predicate<SourceDevice> wanted, boolean mayShare)
      throws SQLException {
    try (IotdbReader reader = iotdb.get()) {
      reader.requireReadAccess();
      IotdbReader.TargetDevices<SQLException> inTarget =
          table -> target.read(session -> catalog.devices(session, table));
      List<SourceDevice> all = reader.devices(new TableId("", ""), catalog.ids(), inTarget);
      return DeviceGroup.plan(reader, all, wanted, device -> mayShare);
    }
  }

  void read(
      TargetCatalog catalog,
      List<SourceChecksums.Read> reads,
      Function<SourceDevice, RangeChecksums> newChecksums,
      Sink sink)
      throws SQLException, InterruptedException {
    try (SourceChecksums source = new SourceChecksums(iotdb, reads, newChecksums)) {
      for (List<OfDevice> next = source.next(); !next.isEmpty(); next = source.next()) {
        Map<DeviceKey, RangeChecksums> found = readTarget(catalog, next);
        for (OfDevice device : next) {
          RangeChecksums none = device.checksums().counterpart();
          sink.accept(
              device.device(), device.checksums(), found.getOrDefault(device.device().key(), none));
        }
      }
    }
    // If a grant was revoked meanwhile, some devices have only looked empty.
    try (IotdbReader reader = iotdb.get()) {
      reader.requireReadAccess();
    }
  }

  private Map<DeviceKey, RangeChecksums> readTarget(TargetCatalog catalog, List<OfDevice> group)
      throws SQLException {
    Map<TableId, List<OfDevice>> byTable =
        group.stream()
            .collect(
                groupingBy(of -> catalog.router.tableOf(of.device().table(), of.device().key())));
    Map<DeviceKey, RangeChecksums> found = new HashMap<>();
    for (Map.Entry<TableId, List<OfDevice>> part : byTable.entrySet()) {
      TargetCatalog.Tables tables = catalog.find(part.getKey());
      if (tables != null) {
        found.putAll(
            target.read(
                session -> new TargetPointReader(tables.main()).read(session, part.getValue())));
      }
    }
    return found;
  }

  @Override
  public void close() {
    target.close();
  }
}
