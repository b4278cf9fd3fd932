package io.walfeed.replay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.common.HostPort;
import java.net.InetSocketAddress;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** The target's servers and login, read from its URL and the environment as psql reads them. */
public final class ConnectionSettings {
  private static final List<String> ADDRESS = List.of("host", "port", "dbname");
  private static final String JDBC = "jdbc:postgresql:";

  final String database;
  private final Properties properties = new Properties();
  private final List<InetSocketAddress> servers;

  /** Takes {@code postgresql://USER@HOST:PORT/DB} or a JDBC URL. */
  public ConnectionSettings(String url, Map<String, String> environment) {
    boolean jdbc = url.startsWith(JDBC);
    Map<String, String> given = jdbc ? ofJdbcUrl(url) : LibpqParameters.ofUrl(url);
    Map<String, String> defaults = LibpqParameters.defaults(given.remove("service"), environment);
    defaults.keySet().removeAll(given.keySet());
    if (given.containsKey("ssl") && !"false".equals(given.get("ssl"))) {
      // The driver would let a weaker sslmode from the environment override ssl=true.
      defaults.remove("sslmode");
    }
    Map<String, String> address = new HashMap<>();
    for (Map<String, String> parameters : List.of(defaults, given)) {
      ADDRESS.forEach(name -> address.compute(name, (n, old) -> or(parameters.remove(n), old)));
    }
    DriverProperties.add(properties, defaults, false);
    DriverProperties.add(properties, given, jdbc);
    DriverProperties.applyTlsRules(properties, LibpqParameters.home(environment));
    DriverProperties.applyRequired(properties);
    properties.putIfAbsent("user", System.getProperty("user.name"));
    servers = servers(address.getOrDefault("host", ""), address.getOrDefault("port", ""));
    database = address.getOrDefault("dbname", user());
  }

  private static @Nullable String or(@Nullable String value, @Nullable String otherwise) {
    return value == null || value.isEmpty() ? otherwise : value;
  }

  private static Map<String, String> ofJdbcUrl(String url) {
    String[] sides = url.split("\\?", 2);
    Properties parsed = Driver.parseURL(sides[0], null);
    if (parsed == null) {
      throw LibpqParameters.malformed();
    }
    Map<String, String> parameters = LibpqParameters.ofQuery(sides.length == 1 ? "" : sides[1]);
    Map.of("PGHOST", "host", "PGPORT", "port", "PGDBNAME", "dbname")
        .forEach((alias, name) -> parameters.computeIfAbsent(name, n -> parameters.remove(alias)));
    if (!sides[0].matches(JDBC + "(//|///)?")) {
      parameters.putIfAbsent("host", parsed.getProperty("PGHOST"));
      parameters.putIfAbsent("port", parsed.getProperty("PGPORT"));
    }
    if (!sides[0].endsWith("/") && parsed.containsKey("PGDBNAME")) {
      parameters.putIfAbsent("dbname", parsed.getProperty("PGDBNAME"));
    }
    return parameters;
  }

  private static List<InetSocketAddress> servers(String hostList, String portList) {
    String[] hosts = hostList.split(",", -1);
    String[] ports = portList.split(",", -1);
    if (ports.length != 1 && ports.length != hosts.length) {
      throw new IllegalArgumentException(
          "the target has " + hosts.length + " hosts and " + ports.length + " ports");
    }
    List<InetSocketAddress> servers = new ArrayList<>();
    for (int i = 0; i < hosts.length; i++) {
      String port = requireNonNull(or(ports[ports.length == 1 ? 0 : i].strip(), "5432"));
      String host = requireNonNull(or(hosts[i], "localhost"));
      if (host.startsWith("/") || host.startsWith("@")) {
        throw new IllegalArgumentException(
            "the target's host (PGHOST) is a Unix socket, and the replay needs TCP: name a host");
      }
      if (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65_535) {
        throw new IllegalArgumentException("the target's port (PGPORT) must be from 1 to 65535");
      }
      if (!host.matches("[^/?&\\s]*")) {
        throw LibpqParameters.malformed();
      }
      servers.add(InetSocketAddress.createUnresolved(host, Integer.parseInt(port)));
    }
    return servers;
  }

  String user() {
    return properties.getProperty("user");
  }

  Duration loginTimeout() {
    return Duration.ofSeconds(Long.parseLong(properties.getProperty("socketTimeout")));
  }

  List<InetSocketAddress> serversInTurn() {
    List<InetSocketAddress> inTurn = new ArrayList<>(servers);
    if (Boolean.parseBoolean(properties.getProperty("loadBalanceHosts"))) {
      Collections.shuffle(inTurn);
    }
    return inTurn;
  }

  String jdbcUrl(InetSocketAddress server) {
    return JDBC + "//" + HostPort.format(server) + "/" + URLEncoder.encode(database, UTF_8);
  }

  /** The driver itself reads PGPASSFILE or .pgpass when no password is given. */
  Properties login(InetSocketAddress server) {
    Properties login = (Properties) properties.clone();
    String file = login.getProperty("passfile");
    if (file != null && !login.containsKey("password")) {

      String[] key = {server.getHostString(), "" + server.getPort(), database, user()};
      String word = LibpqParameters.password(Path.of(file), key);
      login.setProperty("password", word == null ? "" : word);
    }
    return login;
  }

  /** The kinds of server to accept, best first, from target_session_attrs or targetServerType. */
  List<String> wantedKinds() {
    String asked = properties.getProperty("target_session_attrs", "any");
    return switch (properties.getProperty("targetServerType", asked)) {
      case "prefer-standby" -> List.of("standby", "any");
      case "master" -> List.of("read-write");
      case "slave", "secondary" -> List.of("read-only");
      case "preferSlave", "preferSecondary" -> List.of("read-only", "any");
      case "preferPrimary" -> List.of("read-write", "any");
      default -> List.of(properties.getProperty("targetServerType", asked));
    };
  }

  @Override
  public String toString() {
    return servers.stream().map(HostPort::format).collect(joining(",")) + "/" + database;
  }
}
