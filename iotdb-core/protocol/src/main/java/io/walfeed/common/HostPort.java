package io.walfeed.common;

import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes {@code host:port}. An IPv6 address stands in brackets. */
public final class HostPort {
  private static final int HIGHEST_PORT = 65_535;
  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\[([^/\\]\\s]+)]|([^:/@\\[\\]\\s]+))(?::(\\d{1,5}))?");

  private HostPort() {}

  /**
   * Reads a host with an optional port, and does not look the host up.
   *
   * @throws IllegalArgumentException if the text is not an address
   */
  public static InetSocketAddress parse(String text, int defaultPort) {
    Matcher parts = ADDRESS.matcher(text);
    if (!parts.matches() || (parts.group(3) != null && !isPort(parts.group(3)))) {
      throw new IllegalArgumentException(
          "'" + text + "' is not an address; write host:port, such as localhost:" + defaultPort);
    }
    return InetSocketAddress.createUnresolved(
        parts.group(1) == null ? parts.group(2) : parts.group(1),
        parts.group(3) == null ? defaultPort : Integer.parseInt(parts.group(3)));
  }

  /**
   * Reads a port with an optional host. Since the port is always there, an IPv6 address needs no
   * brackets.
   *
   * @throws IllegalArgumentException if the text is not an address
   */
  public static InetSocketAddress parse(String text, String defaultHost) {
    int colon = text.lastIndexOf(':');
    String port = text.substring(colon + 1);
    if (!isPort(port)) {
      throw new IllegalArgumentException("'" + text + "' does not end in a port");
    }
    int number = Integer.parseInt(port);
    return parse(format(colon < 0 ? defaultHost : text.substring(0, colon), number), number);
  }

  /** Whether the text is a number from 1 to 65535. */
  public static boolean isPort(String text) {
    int port = text.matches("\\d{1,5}") ? Integer.parseInt(text) : 0;
    return port >= 1 && port <= HIGHEST_PORT;
  }

  public static String format(InetSocketAddress address) {
    return format(address.getHostString(), address.getPort());
  }

  public static String format(String host, int port) {
    return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
  }
}
