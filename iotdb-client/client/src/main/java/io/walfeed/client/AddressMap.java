package io.walfeed.client;

import io.walfeed.common.HostPort;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where to connect in place of an address that cannot be reached. */
final class AddressMap {
  private static final int ANY_PORT = 0;

  /** Unresolved addresses compare their hosts in any letter case. */
  private final Map<InetSocketAddress, InetSocketAddress> targets = new HashMap<>();

  private AddressMap() {}

  /** See {@link Source#withAddressMap}. */
  static AddressMap of(Map<String, String> given) {
    AddressMap map = new AddressMap();
    given.forEach(map::add);
    return map;
  }

  /** See {@link Source#withAddressPairs}. */
  static AddressMap ofPairs(List<String> pairs) {
    AddressMap map = new AddressMap();
    for (String pair : pairs) {
      String[] sides = pair.split("=", -1);
      if (sides.length != 2) {
        throw new IllegalArgumentException("'" + pair + "' is not FROM=TO");
      }
      map.add(sides[0], sides[1]);
    }
    return map;
  }

  private void add(String from, String to) {
    if (targets.put(parse(from), parse(to)) != null) {
      throw new IllegalArgumentException(from.strip() + " is mapped twice");
    }
  }

  private static InetSocketAddress parse(String text) {
    // The error of this first call gives a real port as its example.
    HostPort.parse(text.strip(), Source.DEFAULT_PORT);
    return HostPort.parse(text.strip(), ANY_PORT);
  }

  InetSocketAddress apply(InetSocketAddress address) {
    InetSocketAddress ofHost =
        targets.get(InetSocketAddress.createUnresolved(address.getHostString(), ANY_PORT));
    InetSocketAddress target = targets.getOrDefault(address, ofHost);
    if (target == null) {
      return address;
    }
    return target.getPort() == ANY_PORT
        ? InetSocketAddress.createUnresolved(target.getHostString(), address.getPort())
        : target;
  }

  /** For a message. */
  String describe(InetSocketAddress address) {
    InetSocketAddress target = apply(address);
    return HostPort.format(address)
        + (target.equals(address) ? "" : " via " + HostPort.format(target));
  }
}
