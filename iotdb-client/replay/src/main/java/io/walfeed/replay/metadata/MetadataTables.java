package io.walfeed.replay.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.source.SourceSchema;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.write.MetadataWriter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keeps a table of devices or series beside each of the replay's tables. The feed has no metadata,
 * so this lists it by query, on a thread of its own. No failure of it stops the replay.
 */
public final class MetadataTables implements AutoCloseable {
  /** The pause after a listing is at least so many times as long as the listing took. */
  private static final int PAUSE_FACTOR = 9;

  /** How soon a new table of the replay gets its own. */
  private static final long NEW_TABLE_CHECK_MS = 250;

  /** Opens a session that the next attempt will end, as it ends the workers'. */
  public interface Connector {
    PgSession connect() throws SQLException;
  }

  /** What IoTDB lists for one table. */
  private static final class Listing {
    final List<Map<ColumnId, String>> rows = new ArrayList<>();
    List<ColumnId> tagsAndAttributes = List.of();

    /** Does not depend on the order of the rows. */
    long digest() {
      long sum = tagsAndAttributes.hashCode();
      for (Map<ColumnId, String> row : rows) {
        byte[] text =
            new TreeSet<>(row.entrySet().stream().map(Object::toString).toList())
                .toString()
                .getBytes(UTF_8);
        sum += UUID.nameUUIDFromBytes(text).getLeastSignificantBits();
      }
      return sum;
    }
  }

  private final Supplier<SourceSchema> iotdb;
  private final TargetCatalog catalog;
  private final Consumer<String> log;
  private final CountDownLatch closed = new CountDownLatch(1);

  /** The digest of what was last written to each table. */
  private final Map<TableId, Long> written = new ConcurrentHashMap<>();

  /** Held while writing. Once {@link #finish} has it, the thread's older listing is not written. */
  private final Object writing = new Object();

  private volatile String lastFailure = "";

  public MetadataTables(Supplier<SourceSchema> iotdb, TargetCatalog catalog, Consumer<String> log) {
    this.iotdb = iotdb;
    this.catalog = catalog;
    this.log = log;
  }

  public void start(Connector postgres, long intervalMs) {
    ReplayThreads.startDaemon("metadata-tables", () -> updateUntilClosed(postgres, intervalMs));
  }

  private void updateUntilClosed(Connector postgres, long intervalMs) {
    int tables = 0;
    long dueMs = Long.MIN_VALUE;
    long restedMs = Long.MIN_VALUE;
    try {
      while (!closed.await(Math.min(intervalMs, NEW_TABLE_CHECK_MS), TimeUnit.MILLISECONDS)) {
        long startMs = ReplayThreads.monotonicMs();
        if (startMs >= restedMs && (startMs >= dueMs || catalog.all().size() != tables)) {
          tables = catalog.all().size();
          update(postgres);
          long endMs = ReplayThreads.monotonicMs();
          dueMs = endMs + intervalMs;
          restedMs = endMs + PAUSE_FACTOR * (endMs - startMs);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void update(Connector postgres) {
    try {
      Map<TableId, Listing> changed = listChanged();
      if (!changed.isEmpty() && !isClosed()) {
        try (PgSession session = postgres.connect()) {
          synchronized (writing) {
            write(session, isClosed() ? Map.of() : changed);
          }
          session.closeGracefully();
        }
      }
    } catch (SQLException | RuntimeException e) {
      if (!isClosed()) {
        report(e);
      }
    }
  }

  /** Ends the thread, and updates the tables once more through this idle session. */
  public void finish(PgSession session) throws SQLException {
    close();
    synchronized (writing) {
      try {
        write(session, listChanged());
      } catch (WalfeedException | RetryableException | FatalException e) {
        report(e);
      }
    }
  }

  private Map<TableId, Listing> listChanged() {
    Map<TableId, Listing> listings = new HashMap<>();
    Set<TableId> sources = catalog.ids();
    if (sources.isEmpty()) {
      return listings;
    }
    try (SourceSchema source = iotdb.get()) {
      sources.forEach(
          id -> catalog.tablesOf(id).forEach(table -> listings.put(table, new Listing())));
      for (TableId id : source.tables()) {
        if (sources.contains(id) && id.isTree()) {
          source.scanSeries(id, series -> addSeries(id, series, listings));
        } else if (sources.contains(id)) {
          Listing listing = requireNonNull(listings.get(id));
          listing.tagsAndAttributes =
              source.columns(id).keySet().stream().filter(column -> !column.isField()).toList();
          source.scanDevices(id, listing.tagsAndAttributes, listing.rows::add);
        }
      }
      // IoTDB hides what the user may not read, which would look as if it had been deleted.
      source.requireReadAccess();
    }
    listings
        .entrySet()
        .removeIf(table -> Objects.equals(written.get(table.getKey()), table.getValue().digest()));
    return listings;
  }

  private void addSeries(
      TableId database, SourceSchema.Series series, Map<TableId, Listing> listings) {
    Listing listing = listings.get(catalog.router.tableOf(database, series.device()));
    if (listing != null && catalog.router.isSettled(series.device())) {
      Map<ColumnId, String> row = new HashMap<>(series.device().values());
      row.put(ColumnId.MEASUREMENT, series.name().intern());
      row.put(ColumnId.TYPE, series.type().intern());
      row.put(ColumnId.TAGS, MetadataWriter.json(series.tags()).intern());
      row.put(ColumnId.ATTRIBUTES, MetadataWriter.json(series.attributes()).intern());
      Optional.ofNullable(series.alias()).ifPresent(alias -> row.put(ColumnId.ALIAS, alias));
      listing.rows.add(Map.copyOf(row));
    }
  }

  /** One table's failure does not hold up the others. */
  private void write(PgSession session, Map<TableId, Listing> listings) throws SQLException {
    boolean failed = false;
    for (Map.Entry<TableId, Listing> entry : listings.entrySet()) {
      Listing listing = entry.getValue();
      try {
        TargetTable table =
            catalog.metadataTable(session, entry.getKey(), listing.tagsAndAttributes);
        if (table != null) {
          new MetadataWriter(session, table).write(listing.rows, catalog.options.keepDeleted());
        }
        written.put(entry.getKey(), listing.digest());
      } catch (SQLException | FatalException e) {
        session.rollBack();
        report(e);
        failed = true;
      }
    }
    lastFailure = failed ? lastFailure : "";
  }

  private void report(Exception e) {
    String cause = e instanceof SQLException sql ? SqlStates.describe(sql) : "" + e.getMessage();
    if (!cause.equals(lastFailure)) {
      log.accept("The tables of devices and series are not up to date: " + cause);
    }
    lastFailure = cause;
  }

  private boolean isClosed() {
    return closed.getCount() == 0;
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
