package io.walfeed.client;

import io.walfeed.client.Transport.Channel;
import io.walfeed.client.Transport.ReadTimeout;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Opens channels, and tells a frozen DataNode from a slow request. When an answer is a second late,
 * the node is pinged on another channel. If it answers that, the request gets the source's whole
 * timeout. Otherwise the node is silent, and the request fails.
 */
final class NodeDialer {
  static final int CHECK_EVERY_MS = 1_000;
  static final int PING_MS = 3_000;

  /** The shorter ping for a node that was just found silent, so that further calls fail quickly. */
  static final int QUICK_PING_MS = 250;

  private static final int REMEMBER_MS = 10_000;
  private static final int MAX_CONNECT_MS = 5_000;

  /** A frozen node has accepted a connection. A firewall in the way accepts none. */
  private record Silence(long sinceMs, boolean frozen) {}

  private final Source source;
  private final ClientRuntime runtime;
  private final int timeoutMs;
  private final Map<InetSocketAddress, Silence> silences = new ConcurrentHashMap<>();

  NodeDialer(Source source, ClientRuntime runtime) {
    this.source = source;
    this.runtime = runtime;
    this.timeoutMs = (int) source.timeout().toMillis();
  }

  Channel connect(InetSocketAddress address) throws IOException {
    checkNotSilent(address);
    try {
      return runtime
          .transport()
          .connect(source.dialing(), address, Math.min(timeoutMs, MAX_CONNECT_MS));
    } catch (SocketTimeoutException e) {
      markSilent(address, false);
      throw e;
    }
  }

  /** The address, and where the source maps it to. */
  String describe(InetSocketAddress address) {
    return source.dialing().addresses().describe(address);
  }

  /** Whether only the cluster has named that address, so that it may be out of our reach. */
  boolean isOnlyAdvertised(InetSocketAddress address) {
    return !source.addresses().contains(address)
        && source.dialing().addresses().apply(address).equals(address);
  }

  /** Fails quickly if the node was found silent a moment ago, and still is. */
  void checkNotSilent(InetSocketAddress address) throws SocketTimeoutException {
    Silence known = silences.get(address);
    if (known != null && runtime.nowMs() - known.sinceMs < REMEMBER_MS) {
      if (ignoresPing(address, QUICK_PING_MS)) {
        throw new SocketTimeoutException("Read timed out");
      }
    }
  }

  /** Whether the node's process has stopped answering, as opposed to being dead or cut off. */
  boolean isFrozen(InetSocketAddress address) {
    Silence known = silences.get(address);
    return known != null && known.frozen;
  }

  void heardFrom(InetSocketAddress address) {
    silences.remove(address);
  }

  /**
   * The read timeout for one request.
   *
   * @param heldMs how long the request asks the DataNode to hold its answer
   * @param whenSilent if given, it is called when the node is silent, and the request keeps waiting
   */
  ReadTimeout readTimeout(InetSocketAddress address, long heldMs, @Nullable Runnable whenSilent) {
    return new ReadTimeout(
        (int) (CHECK_EVERY_MS + heldMs),
        waitedMs -> {
          long leftMs = timeoutMs + heldMs - waitedMs;
          if (leftMs <= 0) {
            return false;
          }
          if (!ignoresPing(address, (int) Math.min(leftMs, pingMs()))) {
            return true;
          }
          markSilent(address, true);
          if (whenSilent != null) {
            whenSilent.run();
          }
          return whenSilent != null;
        });
  }

  /** With no other node to turn to, it is better to sit out a long garbage collection. */
  private int pingMs() {
    return Math.max(PING_MS, timeoutMs / (source.knownAddresses().size() > 1 ? 20 : 4));
  }

  private boolean ignoresPing(InetSocketAddress address, int waitMs) {
    try (Channel channel = runtime.transport().connect(source.dialing(), address, waitMs)) {
      channel.ping(ReadTimeout.atMost(waitMs));
    } catch (SocketTimeoutException e) {
      return true;
    } catch (IOException e) {
      // A refused connection is an answer. If the node has died, the request itself will fail.
    }
    heardFrom(address);
    return false;
  }

  private void markSilent(InetSocketAddress address, boolean frozen) {
    silences.put(address, new Silence(runtime.nowMs(), frozen || isFrozen(address)));
  }
}
