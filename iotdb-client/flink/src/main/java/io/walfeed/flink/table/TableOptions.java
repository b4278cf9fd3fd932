package io.walfeed.flink.table;

import static org.apache.flink.configuration.ConfigOptions.key;

import io.walfeed.client.Source;
import io.walfeed.flink.WalfeedSource;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.factories.FactoryUtil;

/** The options of a table, and the source that they describe. docs/flink.md explains each. */
final class TableOptions {
  enum StartupMode {
    COMMITTED,
    HISTORY,
    BEGINNING,
    END,
    TIME
  }

  enum OnDelete {
    FAIL,
    IGNORE
  }

  enum OnNotice {
    FAIL,
    IGNORE,
    ANSWER
  }

  static final ConfigOption<String> SOURCE = text("source");
  static final ConfigOption<String> USER = text("user");
  static final ConfigOption<String> PASSWORD = text("password");
  static final ConfigOption<String> TOPIC = text("topic");
  static final ConfigOption<String> GROUP = text("group");
  static final ConfigOption<StartupMode> STARTUP_MODE =
      key("scan.startup.mode").enumType(StartupMode.class).defaultValue(StartupMode.COMMITTED);
  static final ConfigOption<String> STARTUP_TIME = text("scan.startup.time");
  static final ConfigOption<Boolean> BOUNDED = flag("scan.bounded");
  static final ConfigOption<Duration> DISCOVERY_INTERVAL =
      key("scan.discovery-interval").durationType().noDefaultValue();
  static final ConfigOption<OnDelete> ON_DELETE =
      key("on-delete").enumType(OnDelete.class).defaultValue(OnDelete.FAIL);
  static final ConfigOption<OnNotice> ON_NOTICE =
      key("on-notice").enumType(OnNotice.class).defaultValue(OnNotice.FAIL);
  static final ConfigOption<Boolean> TLS = flag("tls");
  static final ConfigOption<String> TRUST_STORE = text("trust-store");
  static final ConfigOption<String> TRUST_STORE_PASSWORD = text("trust-store-password");
  static final ConfigOption<Boolean> COMPRESS = flag("compress");
  static final ConfigOption<Boolean> THRIFT_COMPRESSION = flag("thrift-compression");
  static final ConfigOption<String> MAP_ADDRESS = text("map-address");

  static final Set<ConfigOption<?>> REQUIRED = Set.of(SOURCE, USER, PASSWORD, TOPIC, GROUP);
  static final Set<ConfigOption<?>> OPTIONAL =
      Set.of(
          STARTUP_MODE,
          STARTUP_TIME,
          BOUNDED,
          DISCOVERY_INTERVAL,
          ON_DELETE,
          ON_NOTICE,
          TLS,
          TRUST_STORE,
          TRUST_STORE_PASSWORD,
          COMPRESS,
          THRIFT_COMPRESSION,
          MAP_ADDRESS,
          FactoryUtil.SOURCE_PARALLELISM);

  private TableOptions() {}

  private static ConfigOption<String> text(String name) {
    return key(name).stringType().noDefaultValue();
  }

  private static ConfigOption<Boolean> flag(String name) {
    return key(name).booleanType().defaultValue(false);
  }

  /** Throws ValidationException for options that do not fit. It reads no file, and no socket. */
  static <T> WalfeedSource<T> build(WalfeedSource.Builder<T> builder, Configuration options) {
    try {
      withoutTls(options);
      if (options.contains(TRUST_STORE_PASSWORD) && !options.contains(TRUST_STORE)) {
        throw new IllegalArgumentException("'trust-store-password' needs 'trust-store'");
      }
      builder.source(() -> source(options)).topic(options.get(TOPIC)).group(options.get(GROUP));
      setStart(builder, options);
      options.getOptional(DISCOVERY_INTERVAL).ifPresent(builder::discoveryInterval);
      if (options.get(BOUNDED)) {
        builder.bounded();
      }
      if (options.get(ON_NOTICE) == OnNotice.ANSWER) {
        builder.answerNotices();
      }
      return builder.build();
    } catch (IllegalArgumentException e) {
      throw new ValidationException(e.getMessage(), e);
    }
  }

  private static void setStart(WalfeedSource.Builder<?> builder, Configuration options) {
    StartupMode mode = options.get(STARTUP_MODE);
    if ((mode == StartupMode.TIME) != options.contains(STARTUP_TIME)) {
      throw new IllegalArgumentException(
          "'scan.startup.time' and 'scan.startup.mode'='time' need each other");
    }
    switch (mode) {
      case COMMITTED -> {}
      case HISTORY -> builder.fromHistory();
      case BEGINNING -> builder.fromBeginning();
      case END -> builder.fromEnd();
      case TIME -> builder.fromTime(parseTime(options.get(STARTUP_TIME)));
    }
  }

  private static Instant parseTime(String text) {
    try {
      return OffsetDateTime.parse(text).toInstant();
    } catch (DateTimeParseException e) {
      throw new IllegalArgumentException(
          "'scan.startup.time' must be like 2026-01-31T08:00:00Z, not '" + text + "'", e);
    }
  }

  /** Runs on the cluster, where the trust store is. */
  static Source source(Configuration options) {
    Source source = withoutTls(options);
    if (options.contains(TRUST_STORE)) {
      return source.withTls(Path.of(options.get(TRUST_STORE)), options.get(TRUST_STORE_PASSWORD));
    }
    return options.get(TLS) ? source.withTls() : source;
  }

  private static Source withoutTls(Configuration options) {
    Source source =
        Source.of(options.get(SOURCE), options.get(USER), options.get(PASSWORD))
            .withCompression(options.get(COMPRESS))
            .withThriftCompression(options.get(THRIFT_COMPRESSION));
    if (!options.contains(MAP_ADDRESS)) {
      return source;
    }
    try {
      return source.withAddressPairs(List.of(options.get(MAP_ADDRESS).split(",", -1)));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "'map-address' takes pairs, separated by commas: " + e.getMessage(), e);
    }
  }
}
