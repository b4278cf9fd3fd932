package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.net.URLDecoder;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** Where PostgreSQL is. The driver itself reads .pgpass when no password is given. */
final class Target {
  private static final Pattern URL =
      Pattern.compile("postgres(?:ql)?://(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)/?([^?]*)(\\?.*)?");

  private final String jdbcUrl;
  private final Properties properties = new Properties();
  private final String description;

  /** Takes {@code postgresql://USER@HOST:PORT/DB} or a JDBC URL. */
  Target(String url, Map<String, String> environment) {
    Optional.ofNullable(environment.get("PGUSER")).ifPresent(user -> set("user", user));
    Optional.ofNullable(environment.get("PGPASSWORD")).ifPresent(word -> set("password", word));
    Matcher parts = URL.matcher(url);
    if (parts.matches()) {
      Optional.ofNullable(parts.group(1)).ifPresent(user -> set("user", decode(user)));
      Optional.ofNullable(parts.group(2)).ifPresent(word -> set("password", decode(word)));
      jdbcUrl =
          "jdbc:postgresql://"
              + (parts.group(3).isEmpty() ? "localhost" : parts.group(3))
              + "/"
              + parts.group(4).replace("+", "%2B")
              + Objects.requireNonNullElse(parts.group(5), "");
    } else {
      jdbcUrl = url;
    }
    Properties parsed = Driver.parseURL(jdbcUrl, properties);
    if (parsed == null) {
      throw malformed();
    }
    description =
        String.format(
            "%s:%s/%s", parsed.get("PGHOST"), parsed.get("PGPORT"), parsed.get("PGDBNAME"));
    set("ApplicationName", "walfeed");
    set("tcpKeepAlive", "true");
    set("prepareThreshold", "1");
    set(
        "binaryTransferEnable",
        Stream.of(PgType.values()).map(type -> "" + type.arrayOid).collect(joining(",")));
  }

  private void set(String property, String value) {
    properties.setProperty(property, value);
  }

  private static String decode(String part) {
    try {
      return URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw malformed();
    }
  }

  /** Does not repeat the URL, which may hold a password. */
  private static IllegalArgumentException malformed() {
    return new IllegalArgumentException(
        "the target must look like postgresql://USER@HOST:PORT/DATABASE, or be a JDBC URL");
  }

  @Nullable String property(String name) {
    return requireNonNull(Driver.parseURL(jdbcUrl, properties)).getProperty(name);
  }

  Link connect() throws SQLException {
    return Link.open(requireNonNull(new Driver().connect(jdbcUrl, properties)));
  }

  @Override
  public String toString() {
    return description;
  }
}
