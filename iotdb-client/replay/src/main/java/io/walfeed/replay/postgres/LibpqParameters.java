package io.walfeed.replay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Collects connection parameters as libpq does: from the URL, a service, then the environment. */
final class LibpqParameters {
  private static final Pattern URL =
      Pattern.compile(
          "postgres(?:ql)?://(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)/?([^?]*)(?:\\?(.*))?");
  private static final Pattern HOST = Pattern.compile("(?:\\[([^]]+)]|([^:\\[\\]]*))(?::(\\d*))?");

  /** Most variables are PG and the parameter's name in capitals, without underscores. */
  private static final Map<String, String> IRREGULAR_VARIABLES =
      Map.of(
          "dbname", "PGDATABASE",
          "application_name", "PGAPPNAME",
          "connect_timeout", "PGCONNECT_TIMEOUT");

  private static final List<String> WITH_VARIABLE =
      List.of(
          """
          host hostaddr port dbname user password passfile require_auth channel_binding options \
          application_name sslnegotiation sslmode sslcert sslkey sslcertmode sslrootcert sslcrl \
          sslcrldir sslsni requirepeer ssl_min_protocol_version ssl_max_protocol_version gssencmode \
          krbsrvname gsslib gssdelegation connect_timeout target_session_attrs load_balance_hosts \
          min_protocol_version max_protocol_version"""
              .split(" "));

  private LibpqParameters() {}

  /** The message leaves out the URL, which may hold a password. */
  static IllegalArgumentException malformed() {
    return new IllegalArgumentException(
        "the target must look like postgresql://USER@HOST:PORT/DATABASE, or be a JDBC URL");
  }

  static Map<String, String> ofUrl(String url) {
    Matcher parts = URL.matcher(url);
    if (!parts.matches()) {
      throw malformed();
    }
    List<String> hosts = new ArrayList<>();
    List<String> ports = new ArrayList<>();
    for (String address : parts.group(3).split(",", -1)) {
      Matcher host = HOST.matcher(address);
      if (!host.matches()) {
        throw malformed();
      }
      hosts.add(host.group(1) != null ? host.group(1) : host.group(2));
      ports.add(host.group(3) != null ? host.group(3) : "");
    }
    Map<String, String> parameters = new LinkedHashMap<>();
    putUnlessEmpty(parameters, "user", parts.group(1));
    putUnlessEmpty(parameters, "password", parts.group(2));
    putUnlessEmpty(parameters, "host", String.join(",", hosts));
    putUnlessEmpty(parameters, "port", String.join(",", ports));
    putUnlessEmpty(parameters, "dbname", parts.group(4));
    if (parts.group(5) != null) {
      parameters.putAll(ofQuery(parts.group(5).replace("+", "%2B")));
    }
    return parameters;
  }

  /** A plus stands for a space here, as it does in a JDBC URL. */
  static Map<String, String> ofQuery(String query) {
    Map<String, String> parameters = new LinkedHashMap<>();
    for (String pair : query.split("&", -1)) {
      if (!pair.isEmpty()) {
        String[] sides = pair.split("=", 2);
        parameters.put(decode(sides[0]), sides.length == 1 ? "" : decode(sides[1]));
      }
    }
    return parameters;
  }

  private static void putUnlessEmpty(Map<String, String> into, String name, @Nullable String part) {
    if (part != null && !part.isEmpty()) {
      into.put(name, decode(part.replace("+", "%2B")));
    }
  }

  private static String decode(String part) {
    try {
      return URLDecoder.decode(part, UTF_8);
    } catch (IllegalArgumentException e) {
      throw malformed();
    }
  }

  /** The values for the parameters that the URL does not set. */
  static Map<String, String> defaults(@Nullable String service, Map<String, String> environment) {
    Map<String, String> defaults = new HashMap<>();
    if (environment.getOrDefault("PGREQUIRESSL", "").startsWith("1")) {
      defaults.put("sslmode", "require");
    }
    for (String name : WITH_VARIABLE) {
      String value = environment.getOrDefault(variable(name), "");
      if (!value.isEmpty()) {
        defaults.put(name, value);
      }
    }
    String name = service != null ? service : environment.getOrDefault("PGSERVICE", "");
    if (!name.isEmpty()) {
      defaults.putAll(ofService(name, environment));
    }
    return defaults;
  }

  /** The parameter's name for a message, with its variable if it has one. */
  static String describe(String name) {
    return WITH_VARIABLE.contains(name) ? name + " (" + variable(name) + ")" : name;
  }

  private static String variable(String name) {
    return IRREGULAR_VARIABLES.getOrDefault(
        name, "PG" + name.replace("_", "").toUpperCase(Locale.ROOT));
  }

  static Path home(Map<String, String> environment) {
    return Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")));
  }

  /** The driver reads these files too, but drops the parameters that it has other names for. */
  private static Map<String, String> ofService(String service, Map<String, String> environment) {
    Path own = home(environment).resolve(".pg_service.conf");
    String system = environment.getOrDefault("PGSYSCONFDIR", "/etc/postgresql-common");
    List<Path> files =
        List.of(
            Path.of(environment.getOrDefault("PGSERVICEFILE", own.toString())),
            Path.of(system, "pg_service.conf"));
    for (Path file : files) {
      List<String> lines = readLines(file).stream().map(String::strip).toList();
      int heading = lines.indexOf("[" + service + "]");
      if (heading < 0) {
        continue;
      }
      Map<String, String> parameters = new HashMap<>();
      for (int i = heading + 1; i < lines.size() && !lines.get(i).startsWith("["); i++) {
        String[] sides = lines.get(i).split("=", 2);
        if (sides.length == 2 && !sides[0].startsWith("#")) {
          parameters.putIfAbsent(sides[0], sides[1]);
        } else if (!sides[0].isEmpty() && !sides[0].startsWith("#")) {
          throw new IllegalArgumentException("line " + (i + 1) + " of " + file + " has no =");
        }
      }
      return parameters;
    }
    throw new IllegalArgumentException("service " + service + " is in none of " + files);
  }

  /** The password of the first matching line in a file like .pgpass. */
  static @Nullable String password(Path file, String... hostPortDatabaseUser) {
    for (String line : readLines(file)) {
      List<String> fields = new ArrayList<>();
      Matcher field = Pattern.compile("\\G((?:\\\\.|[^:\\\\])*+)(?::|$)").matcher(line);
      while (fields.size() <= hostPortDatabaseUser.length && field.find()) {
        fields.add(field.group(1));
      }
      boolean matches = fields.size() > hostPortDatabaseUser.length && !line.startsWith("#");
      for (int i = 0; matches && i < hostPortDatabaseUser.length; i++) {
        matches =
            "*".equals(fields.get(i)) || unescape(fields.get(i)).equals(hostPortDatabaseUser[i]);
      }
      if (matches) {
        return unescape(fields.get(hostPortDatabaseUser.length));
      }
    }
    return null;
  }

  private static String unescape(String field) {
    return field.replaceAll("\\\\(.)", "$1");
  }

  private static List<String> readLines(Path file) {
    try {
      return Files.exists(file)
          ? new String(Files.readAllBytes(file), UTF_8).lines().toList()
          : List.of();
    } catch (IOException e) {
      throw new IllegalArgumentException("cannot read " + file + ": " + e, e);
    }
  }
}
