package io.walfeed.replay.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.common.StoredAs;
import io.walfeed.common.VersionedJson;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.model.TtlHistory.Ttl;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.support.FatalException;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The encoded values in schema {@code _walfeed}. Later releases read them, so these records are
 * separate from the domain's, and their keys never change.
 */
public final class StoredFormat {
  private static final VersionedJson JSON = VersionedJson.forStorage(1);

  private static final int LAYOUT_1_COPY_COLUMNS = 8;

  /** The values of {@code replays.time_precision}. */
  private static final Map<TimeUnit, String> PRECISIONS =
      Map.of(TimeUnit.MILLISECONDS, "ms", TimeUnit.MICROSECONDS, "us", TimeUnit.NANOSECONDS, "ns");

  /** In {@code gaps.detail}. */
  private record GapJson(
      @StoredAs("database") String database, @StoredAs("description") String description) {}

  /** In {@code replays.ttls}. */
  private record TtlsJson(@StoredAs("ttls") Map<String, TtlJson> ttls) {}

  private record TtlJson(
      @StoredAs("ttlMs") long ttlMs, @StoredAs("expiredThroughMs") long earlierExpiryMs) {}

  /** In {@code copies.detail}, as bytes since the database's encoding may not hold these names. */
  private record BackfillJson(
      @StoredAs("paths") List<String> paths, @StoredAs("erasable") List<PointsJson> erasable) {}

  private record PointsJson(
      @StoredAs("paths") List<String> paths,
      @StoredAs("tags") List<TagJson> tags,
      @StoredAs("columns") List<String> columns,
      @StoredAs("startTime") long start,
      @StoredAs("endTime") long end,
      @StoredAs("times") List<Long> times) {
    static PointsJson of(PointSet p) {
      List<TagJson> tags =
          p.tags().stream().map(t -> new TagJson(t.index(), t.name(), t.value())).toList();
      return new PointsJson(p.paths(), tags, p.columns(), p.startTime(), p.endTime(), p.times());
    }

    PointSet toPointSet() {
      List<TagMatch> matches =
          tags.stream().map(t -> new TagMatch(t.index, t.name, t.value)).toList();
      return new PointSet(paths, matches, columns, start, end, times);
    }
  }

  private record TagJson(
      @StoredAs("index") int index,
      @StoredAs("name") @Nullable String name,
      @StoredAs("value") @Nullable String value) {}

  /** In {@code replays.options}. */
  private record OptionsJson(
      @StoredAs("maps") List<String> maps,
      @StoredAs("renames") List<String> renames,
      @StoredAs("lowerCase") boolean lowerCase,
      @StoredAs("partitionMs") long partitionMs,
      @StoredAs("timeIndex") String timeIndex,
      @StoredAs("keepDeleted") boolean keepDeleted,
      @StoredAs("rejects") boolean rejects) {}

  private StoredFormat() {}

  static byte[] encode(TableOptions options) {
    Mapping mapping = options.mapping();
    OptionsJson json =
        new OptionsJson(
            mapping.maps(),
            mapping.renames(),
            mapping.lowerCase(),
            options.partitionMs(),
            options.timeIndex(),
            options.keepDeleted(),
            options.rejects());
    return JSON.encode(json).array();
  }

  static TableOptions decodeOptions(byte[] stored) {
    OptionsJson json = decode(stored, OptionsJson.class);
    Mapping mapping = new Mapping(json.maps, json.renames, json.lowerCase);
    return new TableOptions(
        mapping, json.partitionMs, json.timeIndex, json.keepDeleted, json.rejects);
  }

  static String encode(TimeUnit precision) {
    return requireNonNull(PRECISIONS.get(precision));
  }

  static byte[] encode(FeedGap gap) {
    return JSON.encode(new GapJson(gap.database(), gap.description())).array();
  }

  static byte[] encode(Map<String, Ttl> ttls) {
    Map<String, TtlJson> json = new HashMap<>();
    ttls.forEach((scope, ttl) -> json.put(scope, new TtlJson(ttl.ttlMs(), ttl.earlierExpiryMs())));
    return JSON.encode(new TtlsJson(json)).array();
  }

  static byte[] encode(Backfill backfill) {
    List<PointsJson> erasable = backfill.erasable().stream().map(PointsJson::of).toList();
    return JSON.encode(new BackfillJson(List.copyOf(backfill.paths()), erasable)).array();
  }

  static TimeUnit decodePrecision(String name) {
    return PRECISIONS.keySet().stream().filter(u -> encode(u).equals(name)).findAny().orElseThrow();
  }

  static FeedGap decodeGap(byte[] stored) {
    GapJson json = decode(stored, GapJson.class);
    return new FeedGap(json.database, json.description);
  }

  static Map<String, Ttl> decodeTtls(byte[] stored) {
    Map<String, Ttl> ttls = new HashMap<>();
    Map<String, TtlJson> json = decode(stored, TtlsJson.class).ttls;
    json.forEach((scope, ttl) -> ttls.put(scope, new Ttl(ttl.ttlMs, ttl.earlierExpiryMs)));
    return ttls;
  }

  /** Reads a row of {@code copies}. */
  static Backfill decodeBackfill(ResultSet row) throws SQLException {
    // Layout 1 has no such column.
    byte[] detail =
        row.getMetaData().getColumnCount() > LAYOUT_1_COPY_COLUMNS ? row.getBytes("detail") : null;
    // Layout 1 kept only the merged range, which is wider than its causes, so it may erase nothing.
    BackfillJson json =
        detail == null
            ? new BackfillJson(List.of((String[]) row.getArray("paths").getArray()), List.of())
            : decode(detail, BackfillJson.class);
    TableId scope = PgEncoding.readTableId(row, row.findColumn("source_database"));
    Backfill.Kind kind = Backfill.Kind.valueOf(row.getString("kind"));
    return new Backfill(
        new Backfill.Id(kind, scope.database(), scope.table()),
        Set.copyOf(json.paths),
        row.getLong("start_time"),
        row.getLong("end_time"),
        json.erasable.stream().map(PointsJson::toPointSet).toList(),
        row.getInt("pass"));
  }

  private static <T> T decode(byte[] stored, Class<T> type) {
    try {
      return JSON.decode(ByteBuffer.wrap(stored), type);
    } catch (IllegalArgumentException e) {
      throw new FatalException("schema _walfeed is damaged: " + e.getMessage(), e);
    }
  }

  /** Identifies one device in one backfill. The device's own name may be too long for an index. */
  public static UUID deviceHash(Backfill backfill, TableId table, DeviceKey device) {
    Backfill.Id id = backfill.id();
    String scope = String.join("\0", id.kind().name(), id.database(), id.table());
    String name = String.join("\0", scope, table.database(), table.table(), device.toString());
    return UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
  }
}
