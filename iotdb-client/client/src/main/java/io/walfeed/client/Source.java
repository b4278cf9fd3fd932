package io.walfeed.client;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Where an IoTDB cluster is, and who logs in to it. Immutable. */
public final class Source {
  private static final int DEFAULT_PORT = 6667;
  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\[([^\\]\\s]+)]|([^:/@\\[\\]\\s]+))(?::(\\d{1,5}))?");

  private final List<InetSocketAddress> addresses;
  private final String user;
  private final String password;
  private final Duration timeout;

  private Source(
      List<InetSocketAddress> addresses, String user, String password, Duration timeout) {
    this.addresses = List.copyOf(addresses);
    this.user = Objects.requireNonNull(user, "user");
    this.password = Objects.requireNonNull(password, "password");
    this.timeout = timeout;
  }

  /**
   * Names a cluster by one or more of its DataNodes. The rest are found through these.
   *
   * @param addresses {@code host:port}, separated by commas; the port defaults to 6667
   * @throws IllegalArgumentException if an address is malformed
   */
  public static Source of(String addresses, String user, String password) {
    List<InetSocketAddress> parsed = new ArrayList<>();
    for (String address : addresses.split(",", -1)) {
      parsed.add(parse(address.strip()));
    }
    return new Source(parsed, user, password, Duration.ofSeconds(60));
  }

  private static InetSocketAddress parse(String address) {
    Matcher parts = ADDRESS.matcher(address);
    if (parts.matches()) {
      int port = parts.group(3) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(3));
      if (port >= 1 && port <= 65_535) {
        String host = parts.group(1) == null ? parts.group(2) : parts.group(1);
        return InetSocketAddress.createUnresolved(host, port);
      }
    }
    throw new IllegalArgumentException(
        "'" + address + "' is not an address; write host:port, such as localhost:6667");
  }

  /** A copy that waits this long for each answer from a DataNode. The default is a minute. */
  public Source withTimeout(Duration timeout) {
    if (timeout.compareTo(Duration.ofSeconds(1)) < 0 || timeout.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException("the timeout must be from 1 s to 1 day, not " + timeout);
    }
    return new Source(addresses, user, password, timeout);
  }

  /** The addresses given, unresolved. */
  public List<InetSocketAddress> addresses() {
    return addresses;
  }

  public String user() {
    return user;
  }

  public String password() {
    return password;
  }

  public Duration timeout() {
    return timeout;
  }

  static String format(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  @Override
  public String toString() {
    return user + "@" + addresses.stream().map(Source::format).collect(Collectors.joining(","));
  }
}
