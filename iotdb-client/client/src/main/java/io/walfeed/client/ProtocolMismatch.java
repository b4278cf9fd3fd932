package io.walfeed.client;

import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.common.Tls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A DataNode is up, but the source's settings do not fit it, so trying again will not help. IoTDB
 * only hangs up in that case; the cause is found by trying the other settings, without a login.
 */
final class ProtocolMismatch extends IOException {
  private static final long serialVersionUID = 1;
  private static final int TRIAL_MS = 3_000;

  private ProtocolMismatch(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  /** Throws if the port lacks TLS. Call it before the first handshake with an address. */
  static void requireTlsPort(Dialing dialing, InetSocketAddress address, ReadTimeout patience)
      throws IOException {
    Dialing plain = dialing.withTls(null);
    // A proxy that ends TLS may send no alert, so only an answer in the clear is proof.
    if (!sendsAlert(dialing, address, patience)
        && (answers(plain, address) || answers(withOtherEncoding(plain), address))) {
      throw new ProtocolMismatch(
          "it does not use TLS; set enable_thrift_ssl there, or connect without --tls and"
              + " --trust-store (Source.withTls)",
          null);
    }
  }

  /** The mismatch that made a new connection's first call fail, or else that failure itself. */
  static IOException explain(IOException failure, Dialing dialing, InetSocketAddress address) {
    if (failure instanceof SocketTimeoutException || failure instanceof ProtocolMismatch) {
      return failure;
    }
    String certificate = Tls.certificateProblem(failure);
    if (certificate != null) {
      return new ProtocolMismatch(
          "its TLS certificate is refused (%s); it must name %s, and be trusted by --trust-store (Source.withTls)"
              .formatted(certificate, address.getHostString()),
          failure);
    }
    try {
      if (dialing.tls() == null && sendsAlert(dialing, address, ReadTimeout.atMost(TRIAL_MS))) {
        return new ProtocolMismatch(
            "it uses TLS; connect with --tls or --trust-store (Source.withTls)", failure);
      }
    } catch (IOException down) {
      return failure;
    }
    if (answers(withOtherEncoding(dialing), address)) {
      return new ProtocolMismatch(
          "it has dn_rpc_thrift_compression_enable=%s; connect %s --thrift-compression (Source.withThriftCompression)"
              .formatted(
                  !dialing.thriftCompression(), dialing.thriftCompression() ? "without" : "with"),
          failure);
    }
    return failure;
  }

  private static Dialing withOtherEncoding(Dialing dialing) {
    return dialing.withThriftCompression(!dialing.thriftCompression());
  }

  private static boolean sendsAlert(
      Dialing dialing, InetSocketAddress address, ReadTimeout patience) throws IOException {
    try (FramedSocket socket = FramedSocket.connect(dialing.addresses().apply(address), TRIAL_MS)) {
      socket.setReadTimeout(patience);
      return socket.answersWithTlsAlert();
    }
  }

  private static boolean answers(Dialing dialing, InetSocketAddress address) {
    try (ThriftChannel channel = ThriftChannel.connect(dialing, address, TRIAL_MS)) {
      channel.ping(ReadTimeout.atMost(TRIAL_MS));
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
