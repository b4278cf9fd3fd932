package io.walfeed.replay.postgres;

import static java.util.stream.Collectors.joining;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;
import org.postgresql.PGProperty;

/**
 * Turns libpq's parameters into the JDBC driver's. The driver ignores a name that it does not know,
 * so whatever has no equivalent is refused here.
 */
final class DriverProperties {
  private static final String DEFAULT_CONNECT_SECONDS = "20";

  /** The parameters that differ only in name. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "application_name", "ApplicationName",
          "channel_binding", "channelBinding",
          "gssencmode", "gssEncMode",
          "krbsrvname", "kerberosServerName",
          "require_auth", "requireAuth",
          "sslnegotiation", "sslNegotiation");

  /** The supported values of the parameters that have a fixed choice. */
  private static final Map<String, List<String>> VALUES =
      Map.ofEntries(
          values("sslmode", "disable allow prefer require verify-ca verify-full"),
          values("channel_binding", "disable prefer require"),
          values("gssencmode", "disable prefer require"),
          values("sslnegotiation", "postgres direct"),
          values("load_balance_hosts", "disable random"),
          values("target_session_attrs", "any read-write read-only primary standby prefer-standby"),
          values("sslcertmode", "allow"),
          values("sslsni", "1"),
          values("gssdelegation", "0"),
          values("ssl_min_protocol_version", "TLSv1 TLSv1.1 TLSv1.2"),
          values("ssl_max_protocol_version", "TLSv1.3"),
          values("min_protocol_version", "3.0"),
          values("replication", "0 false off no"));

  /** Accepted and ignored: the values above change nothing, or the replay sets its own. */
  private static final Set<String> WITHOUT_EFFECT =
      Set.of(
          """
          sslcertmode sslsni gssdelegation ssl_min_protocol_version ssl_max_protocol_version \
          min_protocol_version max_protocol_version replication client_encoding sslcompression \
          fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count \
          tcp_user_timeout"""
              .split(" "));

  private static final Set<String> WITHOUT_EQUIVALENT =
      Set.of("hostaddr", "requirepeer", "sslcrl", "sslcrldir", "sslkeylogfile");

  /** These could make the driver change results, or cancel a statement that is merely long. */
  private static final List<String> OVERRIDDEN =
      List.of(
          """
          autosave binaryTransfer binaryTransferDisable maxResultBuffer preferQueryMode queryTimeout \
          readOnly stringtype"""
              .split(" "));

  private DriverProperties() {}

  private static Map.Entry<String, List<String>> values(String name, String values) {
    return Map.entry(name, List.of(values.split(" ")));
  }

  /**
   * Adds parameters under libpq's names or the driver's, replacing earlier values. A JDBC URL
   * allows unknown names, since they may be for a plug-in.
   */
  static void add(Properties into, Map<String, String> parameters, boolean allowsUnknown) {
    parameters.forEach((name, value) -> add(into, name, value, allowsUnknown));
  }

  private static void add(Properties into, String name, String value, boolean allowsUnknown) {
    List<String> values = VALUES.get(name);
    // The driver itself reads a JDBC URL's sslmode, in any letter case.
    boolean anyCase = allowsUnknown && "sslmode".equals(name);
    if (values != null
        && values.stream().noneMatch(anyCase ? value::equalsIgnoreCase : value::equals)) {
      throw invalid(name, "cannot be \"" + value + "\": use " + String.join(", ", values));
    }
    if (WITHOUT_EQUIVALENT.contains(name)) {
      throw invalid(name, "is not supported");
    }
    switch (name) {
      case "connect_timeout" -> {
        if (!value.strip().matches("[-+]?\\d{1,6}")) {
          throw invalid(name, "must be a number of seconds");
        }
        int seconds = Integer.parseInt(value.strip());
        into.setProperty("connectTimeout", "" + (seconds <= 0 ? 0 : Math.max(2, seconds)));
      }
      case "load_balance_hosts" ->
          into.setProperty("loadBalanceHosts", "" + "random".equals(value));
      case "requiressl" ->
          into.setProperty("sslmode", value.startsWith("1") ? "require" : "prefer");
      // With "prefer", the driver insists on a Kerberos login, whereas libpq only tries one.
      case "gssencmode" -> into.setProperty("gssEncMode", "prefer".equals(value) ? "allow" : value);
      case "passfile", "target_session_attrs" -> into.setProperty(name, value);
      default -> {
        if (!WITHOUT_EFFECT.contains(name)) {
          into.setProperty(RENAMED.getOrDefault(name, known(name, allowsUnknown)), value);
        }
      }
    }
  }

  private static String known(String name, boolean allowsUnknown) {
    if (RENAMED.containsKey(name)
        || PGProperty.forName(name) != null
        || (allowsUnknown && !isMisspelt(name))) {
      return name;
    }
    // An unknown name is not shown: it may be the rest of a password with an unescaped ampersand.
    throw name.matches("[a-zA-Z_]*") && isMisspelt(name)
        ? invalid(name, "is misspelt")
        : new IllegalArgumentException(
            "the target has a parameter that neither psql nor the JDBC driver knows");
  }

  private static boolean isMisspelt(String name) {
    return Stream.concat(
            Stream.of(PGProperty.values()).map(PGProperty::getName), VALUES.keySet().stream())
        .anyMatch(known -> known.replace("_", "").equalsIgnoreCase(name.replaceAll("[-_]", "")));
  }

  private static IllegalArgumentException invalid(String name, String problem) {
    return new IllegalArgumentException(
        "the target's " + LibpqParameters.describe(name) + " " + problem);
  }

  /** Adds the checks that libpq makes of a server's certificate, and the driver would not. */
  static void applyTlsRules(Properties properties, Path home) {
    Path folder = home.resolve(".postgresql");
    if ("system".equals(properties.getProperty("sslrootcert"))) {
      if (!"verify-full".equals(properties.getProperty("sslmode", "verify-full"))) {
        throw invalid("sslmode", "must be verify-full with sslrootcert=system");
      }
      properties.remove("sslrootcert");
      properties.setProperty("sslmode", "verify-full");
      properties.putIfAbsent("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
      return;
    }
    Map.of("sslrootcert", "root.crt", "sslcert", "postgresql.crt", "sslkey", "postgresql.key")
        .forEach(
            (name, file) -> {
              boolean driverHasKey =
                  "sslkey".equals(name) && Files.exists(folder.resolve("postgresql.pk8"));
              if (Files.exists(folder.resolve(file)) && !driverHasKey) {
                properties.putIfAbsent(name, folder.resolve(file).toString());
              }
            });
    String mode = properties.getProperty("sslmode", "prefer");
    String root = properties.getProperty("sslrootcert", "");
    if ("require".equalsIgnoreCase(mode) && !root.isEmpty() && Files.exists(Path.of(root))) {
      mode = "verify-ca";
      properties.setProperty("sslmode", mode);
    }
    if (mode.startsWith("verify") && Files.exists(folder.resolve("root.crl"))) {
      throw new IllegalArgumentException(
          "the replay cannot check the revocation list " + folder.resolve("root.crl"));
    }
    boolean encrypts = mode.startsWith("verify") || "require".equalsIgnoreCase(mode);
    if ("direct".equals(properties.getProperty("sslNegotiation")) && !encrypts) {
      throw invalid("sslmode", "must be require or stricter with sslnegotiation=direct");
    }
  }

  /** Sets what the replay relies on. */
  static void applyRequired(Properties properties) {
    OVERRIDDEN.forEach(properties::remove);
    if (properties.getProperty("connectTimeout", "0").matches("0*")) {
      properties.setProperty("connectTimeout", DEFAULT_CONNECT_SECONDS);
    }
    // This bounds only the login. After that, the BackendMonitor bounds each call.
    properties.setProperty("socketTimeout", properties.getProperty("connectTimeout"));
    properties.putIfAbsent("socketFactory", AbortableSocketFactory.class.getName());
    properties.putIfAbsent("ApplicationName", "walfeed");
    properties.putIfAbsent("tcpKeepAlive", "true");
    properties.putIfAbsent("prepareThreshold", "1");
    // With this, the driver sends no SET at login, which a short statement_timeout could cancel.
    properties.setProperty("assumeMinServerVersion", "" + SessionSettings.OLDEST_SERVER);
    properties.setProperty(
        "binaryTransferEnable",
        Stream.of(PgType.values()).map(type -> "" + type.arrayOid).collect(joining(",")));
  }
}
