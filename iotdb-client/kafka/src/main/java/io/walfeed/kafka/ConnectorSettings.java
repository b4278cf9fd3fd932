package io.walfeed.kafka;

import static org.apache.kafka.common.config.ConfigDef.Importance.HIGH;
import static org.apache.kafka.common.config.ConfigDef.Importance.LOW;
import static org.apache.kafka.common.config.ConfigDef.Importance.MEDIUM;
import static org.apache.kafka.common.config.ConfigDef.NO_DEFAULT_VALUE;
import static org.apache.kafka.common.config.ConfigDef.Type.BOOLEAN;
import static org.apache.kafka.common.config.ConfigDef.Type.INT;
import static org.apache.kafka.common.config.ConfigDef.Type.LIST;
import static org.apache.kafka.common.config.ConfigDef.Type.PASSWORD;
import static org.apache.kafka.common.config.ConfigDef.Type.STRING;

import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/** The connector's configuration. */
final class ConnectorSettings extends AbstractConfig {
  static final String ADDRESSES = "iotdb.addresses";
  static final String USER = "iotdb.user";
  static final String USER_PASSWORD = "iotdb.password";
  static final String TOPIC = "iotdb.topic";
  static final String GROUP = "iotdb.group";
  static final String TLS = "iotdb.tls";
  static final String TRUST_STORE = "iotdb.trust.store";
  static final String TRUST_STORE_PASSWORD = "iotdb.trust.store.password";
  static final String COMPRESS = "iotdb.compress";
  static final String THRIFT_COMPRESSION = "iotdb.thrift.compression";
  static final String ADDRESS_MAP = "iotdb.address.map";
  static final String HISTORY = "from.history";
  static final String ANSWER_NOTICES = "answer.notices";
  static final String ROWS_TOPIC = "kafka.topic";
  static final String EVENTS_TOPIC = "kafka.events.topic";
  static final String FORMAT = "record.format";
  static final String TYPE_SUFFIX = "field.type.suffix";
  static final String BATCH_RECORDS = "batch.records";

  private static final String FLAT = "flat";

  /** Throws IllegalArgumentException for a value that cannot be used. */
  private interface Check {
    void accept(Object value);
  }

  ConnectorSettings(Map<String, String> properties) {
    super(definition(), properties, false);
  }

  static ConfigDef definition() {
    ConfigDef definition = new ConfigDef();
    defineConnection(definition);
    defineRecords(definition);
    return definition;
  }

  private static void defineConnection(ConfigDef definition) {
    ConfigDef.Validator notEmpty = new ConfigDef.NonEmptyString();
    definition
        .define(
            ADDRESSES,
            STRING,
            NO_DEFAULT_VALUE,
            by(value -> Source.of((String) value, "", "")),
            HIGH,
            "One or more DataNodes, as host:port, separated by commas. The rest are found.")
        .define(USER, STRING, "root", notEmpty, HIGH, "The IoTDB user.")
        .define(USER_PASSWORD, PASSWORD, NO_DEFAULT_VALUE, HIGH, "That user's password.")
        .define(TOPIC, STRING, NO_DEFAULT_VALUE, notEmpty, HIGH, "The incremental topic to read.")
        .define(
            GROUP,
            STRING,
            null,
            notEmpty,
            MEDIUM,
            "The group that retains the WAL, for this connector alone. By default connect-NAME.")
        .define(TLS, BOOLEAN, false, MEDIUM, "Connects with TLS, and trusts what the JVM trusts.")
        .define(
            TRUST_STORE,
            STRING,
            null,
            notEmpty,
            MEDIUM,
            "Connects with TLS, and trusts this PEM, PKCS12 or JKS file, which every worker needs.")
        .define(TRUST_STORE_PASSWORD, PASSWORD, null, MEDIUM, "The trust store's password.")
        .define(COMPRESS, BOOLEAN, false, LOW, "Has the DataNodes compress the changes.")
        .define(
            THRIFT_COMPRESSION,
            BOOLEAN,
            false,
            LOW,
            "For DataNodes that have dn_rpc_thrift_compression_enable.")
        .define(
            ADDRESS_MAP,
            LIST,
            "",
            by(
                value ->
                    Source.of("host", "", "")
                        .withAddressPairs(
                            ((List<?>) value).stream().map(String::valueOf).toList())),
            LOW,
            "FROM=TO for each advertised address that cannot be reached, separated by commas.");
  }

  private static void defineRecords(ConfigDef definition) {
    definition
        .define(HISTORY, BOOLEAN, false, HIGH, "First sends all that IoTDB holds of the topic.")
        .define(
            ANSWER_NOTICES,
            BOOLEAN,
            false,
            MEDIUM,
            "Follows each notice, as of a loaded TsFile, with the rows of its range.")
        .define(
            ROWS_TOPIC,
            STRING,
            "{topic}",
            by(value -> TopicTemplate.ofRows((String) value, "topic")),
            HIGH,
            "The Kafka topic of a row. It may hold {topic}, {database} and {target}, which is the table or the device's path.")
        .define(
            EVENTS_TOPIC,
            STRING,
            "{topic}-events",
            by(value -> TopicTemplate.ofEvents((String) value, "topic")),
            MEDIUM,
            "The Kafka topic of deletes, notices and heartbeats. It may hold {topic}.")
        .define(
            FORMAT,
            STRING,
            "struct",
            ConfigDef.ValidString.in("struct", FLAT),
            HIGH,
            "struct has a schema. flat has none, and is for JsonConverter with schemas.enable=false.")
        .define(
            TYPE_SUFFIX,
            BOOLEAN,
            false,
            LOW,
            "Ends each field's name with its column's type, so that no field ever changes its type.")
        .define(
            BATCH_RECORDS,
            INT,
            10_000,
            ConfigDef.Range.atLeast(1),
            LOW,
            "A batch, which by default is a transaction, ends with the change that reaches this many records.");
  }

  private static ConfigDef.Validator by(Check check) {
    return (name, value) -> {
      try {
        if (value != null) {
          check.accept(value);
        }
      } catch (IllegalArgumentException e) {
        throw new ConfigException(name, value, e.getMessage());
      }
    };
  }

  /** Throws ConfigException if the trust store cannot be used. */
  Source source() {
    Source source =
        Source.of(getString(ADDRESSES), getString(USER), getPassword(USER_PASSWORD).value())
            .withCompression(getBoolean(COMPRESS))
            .withThriftCompression(getBoolean(THRIFT_COMPRESSION))
            .withAddressPairs(getList(ADDRESS_MAP));
    String trustStore = getString(TRUST_STORE);
    try {
      if (trustStore != null) {
        return source.withTls(Path.of(trustStore), trustStorePassword());
      }
      return getBoolean(TLS) ? source.withTls() : source;
    } catch (IllegalArgumentException e) {
      throw new ConfigException(TRUST_STORE, trustStore, e.getMessage());
    }
  }

  private @Nullable String trustStorePassword() {
    Password password = getPassword(TRUST_STORE_PASSWORD);
    return password == null ? null : password.value();
  }

  WalfeedConsumer.Builder consumer() {
    WalfeedConsumer.Builder builder =
        WalfeedConsumer.builder(source()).group(group()).manualAssignment();
    if (getBoolean(HISTORY)) {
      builder.fromHistory();
    }
    if (getBoolean(ANSWER_NOTICES)) {
      builder.answerNotices();
    }
    return builder;
  }

  String connectorName() {
    return String.valueOf(originals().get("name"));
  }

  String topic() {
    return getString(TOPIC);
  }

  String group() {
    return Objects.requireNonNullElse(getString(GROUP), "connect-" + connectorName());
  }

  boolean isFlat() {
    return getString(FORMAT).equals(FLAT);
  }
}
