package io.walfeed.replay.metadata;

import io.walfeed.client.TopicInfo;
import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schema.SchemaPreview;
import io.walfeed.replay.source.SourceSchema;
import io.walfeed.replay.state.NameRegistry.TableKind;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.ReplayConfig;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** The DDL that a replay would run for what IoTDB holds now. It changes neither side. */
public final class ReplayPlan {
  private ReplayPlan() {}

  public static List<String> lines(ReplayConfig config, PgConnector postgres) throws SQLException {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(config.source);
        PgSession session = postgres.connect()) {
      TopicInfo topic = admin.describe(config.topic);
      FixedSettings settings = FixedSettings.of(topic, config.schema, config.narrow);
      StateStore store = StateSchema.exists(session) ? StateStore.find(session, config.name) : null;
      TargetState.ReplayRow row = store == null ? null : store.replayRow();
      if (row != null) {
        row.settings().requireSame(settings, config.name);
      }
      TableOptions options =
          store == null ? TableOptions.DEFAULTS.updatedBy(config, false) : store.optionsFor(config);
      SchemaPreview preview = new SchemaPreview(session, store, settings, options);
      // Listing IoTDB may take longer than a transaction may be idle.
      session.commit();
      TopicSelection selection = TopicSelection.of(topic, admin.releases().values());
      try (SourceSchema source =
          new SourceSchema(config.source, () -> DataNodes.of(admin.nodes()), selection)) {
        source.requireReadAccess();
        for (TableId table : source.tables()) {
          if (table.isTree()) {
            source.scanSeries(
                table,
                s ->
                    preview.addSeries(
                        table,
                        s.device(),
                        s.name(),
                        ColumnValues.typeNamed(s.type()),
                        source::templateOf));
          } else {
            preview.addTable(table, source.columns(table), selection.hasAttributes());
          }
        }
      }
      Set<TableKind> kinds = EnumSet.noneOf(TableKind.class);
      if (config.latest || (row != null && row.latest())) {
        kinds.add(TableKind.LATEST);
      }
      if (config.metadataIntervalMs > 0) {
        kinds.add(TableKind.METADATA);
      }
      List<String> lines = preview.lines(kinds);
      session.closeGracefully();
      return lines;
    }
  }
}
