package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.backfill.Backfiller;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.postgres.ConnectionSettings;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTimeouts;
import io.walfeed.replay.postgres.RetryingReader;
import io.walfeed.replay.source.SourceSchema;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.RecordedDeletes;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.RequestWatch;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.RetryableException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Shows and mends the replays of one target. Each call makes its own connections, and throws {@link
 * ReplayException} if it fails.
 */
public final class ReplayAdmin {
  /**
   * A row that PostgreSQL refused. Those of its values that fit were applied.
   *
   * @param table the IoTDB database, with the table in the table model
   * @param time in IoTDB's unit
   * @param json its key, its time and all its values
   */
  public record Reject(
      long id,
      Instant rejectedAt,
      String table,
      String device,
      long time,
      String cause,
      String json) {}

  /**
   * Part of a topic. What is null does not limit it.
   *
   * @param devices a path such as {@code root.plant.line1.**} for the devices at or below it, or
   *     {@code DATABASE} or {@code DATABASE.TABLE} in the table model
   * @param until not included
   */
  public record Range(@Nullable String devices, @Nullable Instant from, @Nullable Instant until) {
    public static final Range ALL = new Range(null, null, null);

    public Range {
      if (from != null && until != null && !from.isBefore(until)) {
        throw new IllegalArgumentException(
            "the range is empty: " + from + " is not before " + until);
      }
    }
  }

  private interface Work<T> {
    T with(StateStore store) throws SQLException;
  }

  private final PgConnector target;
  private final Consumer<String> log;

  /**
   * @param target as for {@link ReplayOptions}
   * @param environment PGPASSWORD and libpq's other variables, such as {@link System#getenv()}
   * @param log takes the messages for an operator
   */
  public ReplayAdmin(String target, Map<String, String> environment, Consumer<String> log) {
    this(
        new PgConnector(new ConnectionSettings(target, environment), PgTimeouts.DEFAULTS, log),
        log);
  }

  ReplayAdmin(PgConnector target, Consumer<String> log) {
    this.target = target;
    this.log = log;
  }

  public List<ReplayStatus> replays() {
    return inTransaction(
        session -> {
          List<ReplayStatus> all = new ArrayList<>();
          for (StateStore store : StateStore.all(session)) {
            all.add(ReplayStatus.read(store));
          }
          return all;
        });
  }

  public ReplayStatus status(String name) {
    return withReplay(name, ReplayStatus::read);
  }

  /** The newest first. */
  public List<Reject> rejects(String name, int limit) {
    return withReplay(
        name,
        store -> {
          List<Reject> found = new ArrayList<>();
          new RejectedRows(store)
              .scan(
                  false,
                  limit,
                  r ->
                      found.add(
                          new Reject(
                              r.id(),
                              r.rejectedAt(),
                              "" + r.table(),
                              "" + r.device(),
                              r.time(),
                              r.cause(),
                              r.json())));
          return found;
        });
  }

  /** Deletes the records of these rejects, and returns how many there were. */
  public long discardRejects(String name, Collection<Long> ids) {
    return withReplay(name, migrated(store -> new RejectedRows(store).delete(ids)));
  }

  public long discardAllRejects(String name) {
    return withReplay(name, store -> new RejectedRows(store).deleteAll());
  }

  /**
   * Reads each rejected row from IoTDB again, so that it undoes no later write or delete, and
   * applies it. A row stays a reject if it is refused again, or if IoTDB no longer has it.
   *
   * @see #copy
   */
  public void retryRejects(Source source, String name) throws InterruptedException {
    request(source, name, settings -> List.of(Backfill.ofDatabase(Backfill.Kind.REJECTS, "")));
  }

  /**
   * Copies a range from IoTDB again, and returns when that is done. The replay's own process does
   * it if there is one, and otherwise this call, without following the feed.
   *
   * @param erase also erases the range's rows that IoTDB does not return, unless a TTL may be why
   */
  public void copy(Source source, String name, Range range, boolean erase)
      throws InterruptedException {
    if (erase) {
      requireNoArchive(name);
    }
    request(source, name, settings -> List.of(plan(source, settings, range, erase)));
  }

  private Backfill plan(Source source, FixedSettings settings, Range range, boolean erase) {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      TopicInfo topic = admin.describe(settings.topic());
      TimeRange times = TimeRange.of(range.from, range.until, settings.precision());
      Backfill backfill = Backfill.requested(topic.tableModel(), range.devices, times, erase);
      TopicSelection selection = new TopicSelection(topic, false);
      try (SourceSchema schema =
          new SourceSchema(source, () -> DataNodes.of(admin.nodes()), selection)) {
        schema.requireReadAccess();
        // With erasing, devices that only the target has may be what is meant.
        if (range.devices != null && !erase && !schema.hasDevice(backfill.devices())) {
          throw new IllegalArgumentException("the topic has no device in '" + range.devices + "'");
        }
      }
      return backfill;
    }
  }

  void requireNoArchive(String name) {
    if (withReplay(name, store -> store.options().keepDeleted())) {
      throw new ReplayException(TableOptions.refusalToErase(name), target);
    }
  }

  /** Stores the backfills, and sees them through. */
  void request(Source source, String name, Function<FixedSettings, List<Backfill>> backfills)
      throws InterruptedException {
    FixedSettings settings =
        withReplay(name, store -> requireNonNull(store.replayRow()).settings());
    withReplay(
        name,
        migrated(
            store -> {
              for (Backfill backfill : backfills.apply(settings)) {
                store.addRequest(backfill);
              }
              return store;
            }));
    while (!inTransaction(session -> RequestWatch.awaitDone(session, name, log))) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      ReplayConfig config = new ReplayConfig(source, settings.topic(), log);
      config.name = name;
      config.schema = settings.schema();
      config.narrow = settings.narrow();
      config.requestsOnly = true;
      config.untilCaughtUp = true;
      config.metadataIntervalMs = 0;
      config.workers = Backfiller.MAX_READERS;
      try {
        new Replay(config, target).run();
        return;
      } catch (ReplayException e) {
        if (!e.ownedElsewhere) {
          throw e;
        }
      }
    }
  }

  /**
   * Deletes a stopped replay's state, so that its name can start afresh.
   *
   * @param source where to delete its group, which frees its WAL; null to keep the group
   * @param dropTables also drops its tables, and deletes its rejects and recorded deletes
   * @return its tables, as in {@link ReplayStatus}
   */
  public List<String> forget(@Nullable Source source, String name, boolean dropTables) {
    return inTransaction(
        session -> {
          // A replay whose first run has failed counts as not begun, and may still have tables.
          if (!StateSchema.exists(session) || StateStore.find(session, name) == null) {
            throw unknown(session, name);
          }
          StateStore store = ReplayLocks.takeOwnership(session, name, 0);
          TargetState.ReplayRow row = store.replayRow();
          List<String> tables = new NameRegistry(session, store.id()).allTables();
          if (dropTables) {
            for (String table : tables) {
              session.execute("DROP TABLE IF EXISTS " + table);
            }
            new RejectedRows(store).deleteAll();
            new RecordedDeletes(store).deleteAll();
          }
          store.forget();
          // This cannot be rolled back, so it comes after all that PostgreSQL might refuse.
          if (source != null && row != null) {
            deleteGroup(source, row.settings(), name);
          }
          return tables;
        });
  }

  private void deleteGroup(Source source, FixedSettings settings, String name) {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      TopicInfo topic = admin.describe(settings.topic());
      String conflict =
          settings.conflictWith(FixedSettings.of(topic, settings.schema(), settings.narrow()));
      if (conflict == null) {
        admin.deleteGroup(settings.topic(), name);
      } else {
        log.accept("No group is deleted, since the replay " + conflict);
      }
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP
          && e.kind() != WalfeedException.Kind.UNKNOWN_TOPIC) {
        throw e;
      }
      log.accept("No group is deleted: " + e.getMessage());
    }
  }

  private static <T> Work<T> migrated(Work<T> work) {
    return store -> {
      StateSchema.createOrMigrate(store.session());
      return work.with(store);
    };
  }

  private <T> T withReplay(String name, Work<T> work) {
    return inTransaction(
        session -> {
          for (StateStore store : StateStore.all(session)) {
            if (store.name().equals(name)) {
              return work.with(store);
            }
          }
          throw unknown(session, name);
        });
  }

  private ReplayException unknown(PgSession session, String name) throws SQLException {
    String known = StateStore.all(session).stream().map(StateStore::name).collect(joining(", "));
    String message = "PostgreSQL at " + target + " has no replay named " + name;
    return ReplayException.unknownReplay(
        message + (known.isEmpty() ? "" : ", only " + known), target);
  }

  private <T> T inTransaction(RetryingReader.Read<T> work) {
    try (PgSession session = target.connect()) {
      T result = work.from(session);
      session.commit();
      session.closeGracefully();
      return result;
    } catch (SQLException | WalfeedException | RetryableException | FatalException e) {
      throw new ReplayException(e, target);
    }
  }
}
