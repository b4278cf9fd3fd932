package io.walfeed.host.metadata;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.PeerSettingsException;
import io.walfeed.common.HostPort;
import io.walfeed.common.Tls;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;

/** Connects to the client port of another DataNode, with TLS if this one has it. */
final class PeerDialer {
  private static final int TIMEOUT_MS = 5_000;

  private final Settings.TrustStore trustStore;
  private final Set<String> tlsPorts = ConcurrentHashMap.newKeySet();

  PeerDialer(Settings.TrustStore trustStore) {
    this.trustStore = trustStore;
  }

  /** Throws {@link PeerSettingsException} if TLS is wanted, and the two DataNodes do not agree. */
  Socket connect(DataNodeInfo node, boolean tls) throws IOException {
    // Only DataNodes of one machine are listed by a wildcard.
    String host =
        PeerNodes.isWildcard(node.host())
            ? InetAddress.getLoopbackAddress().getHostAddress()
            : node.host();
    if (!tls) {
      return open(host, node.port());
    }
    SSLContext context = readTrustStore();
    String address = HostPort.format(host, node.port());
    // It is added again after a handshake, so that a DataNode which has failed is asked anew.
    if (!tlsPorts.remove(address)) {
      try (Socket trial = open(host, node.port())) {
        if (!Tls.answersWithAlert(trial, trial.getInputStream())) {
          throw new PeerSettingsException("it does not use TLS, and this DataNode does", null);
        }
      }
    }
    Socket socket = open(host, node.port());
    try {
      SSLSocket secured = Tls.over(socket, context, host);
      secured.startHandshake();
      tlsPorts.add(address);
      return secured;
    } catch (IOException e) {
      socket.close();
      String problem = Tls.certificateProblem(e);
      throw problem == null
          ? e
          : new PeerSettingsException(
              "its TLS certificate is refused (%s); it must name %s, and be trusted by %s or %s"
                  .formatted(problem, host, "key_store_path", Setting.TRUST_STORE_PATH.key()),
              e);
    }
  }

  /** It is read each time, so that a renewed file needs no restart. Connections are kept. */
  private SSLContext readTrustStore() throws PeerSettingsException {
    try {
      return Tls.trusting(Path.of(trustStore.path), trustStore.password);
    } catch (IOException | InvalidPathException e) {
      throw new PeerSettingsException(String.valueOf(e.getMessage()), e);
    }
  }

  private static Socket open(String host, int port) throws IOException {
    Socket socket = new Socket();
    try {
      socket.setSoTimeout(TIMEOUT_MS);
      socket.connect(new InetSocketAddress(host, port), TIMEOUT_MS);
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }
}
