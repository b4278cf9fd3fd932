package io.walfeed.client;

import io.walfeed.common.HostPort;
import io.walfeed.common.Tls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Where an IoTDB cluster is, and who logs in to it. Its settings never change, and it is safe for
 * several threads. It remembers the DataNodes that were found through it, so that a later consumer
 * or admin can start while those that it names are down.
 */
public final class Source {
  static final int DEFAULT_PORT = 6667;

  /** The DataNodes of a cluster, by id, as last heard. */
  record Discovered(String clusterId, SortedMap<Integer, InetSocketAddress> nodes) {}

  private final List<InetSocketAddress> addresses;
  private final String user;
  private final String password;
  private final Duration timeout;
  private final boolean compression;
  private final Dialing dialing;
  private final AtomicReference<Discovered> discovered;

  private Source(
      List<InetSocketAddress> addresses,
      String user,
      String password,
      Duration timeout,
      boolean compression,
      Dialing dialing,
      AtomicReference<Discovered> discovered) {
    this.addresses = List.copyOf(addresses);
    this.user = Objects.requireNonNull(user, "user");
    this.password = Objects.requireNonNull(password, "password");
    this.timeout = timeout;
    this.compression = compression;
    this.dialing = dialing;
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
        parsed,
        user,
        password,
        Duration.ofSeconds(60),
        false,
        Dialing.plain(),
        new AtomicReference<>(none));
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
    return new Source(addresses, user, password, timeout, compression, dialing, discovered);
  }

  /**
   * A copy whose consumers ask for compressed changes, or do not, which is the default. It pays
   * where the network is the limit, and costs the DataNodes processor time. An agent that cannot
   * compress sends them as they are.
   */
  public Source withCompression(boolean compression) {
    return new Source(addresses, user, password, timeout, compression, dialing, discovered);
  }

  /**
   * A copy that connects with TLS, for DataNodes that have {@code enable_thrift_ssl}, and trusts
   * what the JVM does by default. A DataNode's certificate must name the host that it is addressed
   * by: the one given to {@link #of}, or else the one that it advertises.
   */
  public Source withTls() {
    try {
      return withTls(SSLContext.getDefault());
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalArgumentException("the JVM's TLS settings are unusable: " + e.getCause(), e);
    }
  }

  /**
   * As {@link #withTls()}, trusting only the certificates in that file. It is read now.
   *
   * @param trustStore PEM, PKCS12 or JKS
   * @param password null if it needs none
   * @throws IllegalArgumentException if the file cannot be used
   */
  public Source withTls(Path trustStore, @Nullable String password) {
    try {
      return withTls(Tls.trusting(trustStore, password));
    } catch (IOException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  /** As {@link #withTls()}, with the program's own trust and keys. Host names are still checked. */
  public Source withTls(SSLContext context) {
    return with(dialing.withTls(Objects.requireNonNull(context, "context")));
  }

  /**
   * A copy for DataNodes that have {@code dn_rpc_thrift_compression_enable}, or do not, which is
   * the default. That setting only chooses a terser encoding of requests; see {@link
   * #withCompression} for compressing the changes.
   */
  public Source withThriftCompression(boolean enabled) {
    return with(dialing.withThriftCompression(enabled));
  }

  /**
   * A copy that connects to each value in place of its key, for DataNodes that advertise addresses
   * which cannot be reached, as behind NAT. It applies to those given to {@link #of} too. A
   * certificate must still name the key's host.
   *
   * @param addresses each side is {@code host:port} or {@code host}. A key without a port stands
   *     for all the host's other ports, and a value without one keeps the port.
   * @throws IllegalArgumentException if an address is malformed
   */
  public Source withAddressMap(Map<String, String> addresses) {
    return with(dialing.withAddresses(AddressMap.of(addresses)));
  }

  /** As {@link #withAddressMap}, from texts of the form {@code FROM=TO}. */
  public Source withAddressPairs(List<String> pairs) {
    return with(dialing.withAddresses(AddressMap.ofPairs(pairs)));
  }

  private Source with(Dialing changed) {
    return new Source(addresses, user, password, timeout, compression, changed, discovered);
  }

  Dialing dialing() {
    return dialing;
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
