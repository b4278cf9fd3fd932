package io.walfeed.client;

import io.walfeed.common.HostPort;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Where an IoTDB cluster is, and who logs in to it. Its settings never change, and it is safe for
 * several threads. It remembers the DataNodes that were found through it, so that a later consumer
 * or admin can start while those that it names are down.
 */
public final class Source {
  private static final int DEFAULT_PORT = 6667;

  /** The DataNodes of a cluster, by id, as last heard. */
  record Discovered(String clusterId, SortedMap<Integer, InetSocketAddress> nodes) {}

  private final List<InetSocketAddress> addresses;
  private final String user;
  private final String password;
  private final Duration timeout;
  private final boolean compression;
  private final AtomicReference<Discovered> discovered;

  private Source(
      List<InetSocketAddress> addresses,
      String user,
      String password,
      Duration timeout,
      boolean compression,
      AtomicReference<Discovered> discovered) {
    this.addresses = List.copyOf(addresses);
    this.user = Objects.requireNonNull(user, "user");
    this.password = Objects.requireNonNull(password, "password");
    this.timeout = timeout;
    this.compression = compression;
    this.discovered = discovered;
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
      parsed.add(HostPort.parse(address.strip(), DEFAULT_PORT));
    }
    Discovered none = new Discovered("", new TreeMap<>());
    return new Source(
        parsed, user, password, Duration.ofSeconds(60), false, new AtomicReference<>(none));
  }

  /**
   * A copy that waits this long for each answer from a DataNode. The default is a minute. A
   * DataNode that does not even answer a ping counts as down sooner: after a twentieth of this, or
   * a quarter if it is the only one, and at least 3 s.
   */
  public Source withTimeout(Duration timeout) {
    if (timeout.compareTo(Duration.ofSeconds(1)) < 0 || timeout.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException("the timeout must be from 1 s to 1 day, not " + timeout);
    }
    return new Source(addresses, user, password, timeout, compression, discovered);
  }

  /**
   * A copy whose consumers ask for compressed changes, or do not, which is the default. It pays
   * where the network is the limit, and costs the DataNodes processor time. An agent that cannot
   * compress sends them as they are.
   */
  public Source withCompression(boolean compression) {
    return new Source(addresses, user, password, timeout, compression, discovered);
  }

  boolean compression() {
    return compression;
  }

  /** The addresses given, unresolved. */
  public List<InetSocketAddress> addresses() {
    return addresses;
  }

  /** The addresses given, then those of the other DataNodes that have been found through them. */
  public List<InetSocketAddress> knownAddresses() {
    return Stream.concat(addresses.stream(), discovered().nodes().values().stream())
        .distinct()
        .toList();
  }

  Discovered discovered() {
    return Objects.requireNonNull(discovered.get());
  }

  void remember(Discovered found) {
    discovered.set(found);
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

  @Override
  public String toString() {
    return user + "@" + addresses.stream().map(HostPort::format).collect(Collectors.joining(","));
  }
}
