package io.walfeed.client;

import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link Source}'s connections are made.
 *
 * @param tls null for none
 * @param tlsPorts the addresses that are known to speak TLS. The source's copies share it.
 */
record Dialing(
    @Nullable SSLContext tls,
    boolean thriftCompression,
    AddressMap addresses,
    Set<InetSocketAddress> tlsPorts) {

  static Dialing plain() {
    return new Dialing(null, false, AddressMap.of(Map.of()), ConcurrentHashMap.newKeySet());
  }

  Dialing withTls(@Nullable SSLContext context) {
    return new Dialing(context, thriftCompression, addresses, tlsPorts);
  }

  Dialing withThriftCompression(boolean compression) {
    return new Dialing(tls, compression, addresses, tlsPorts);
  }

  Dialing withAddresses(AddressMap map) {
    return new Dialing(tls, thriftCompression, map, ConcurrentHashMap.newKeySet());
  }
}
