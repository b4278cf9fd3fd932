package io.walfeed.common;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.KeyStoreException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** The calling side of TLS, for the client and for an agent that calls another DataNode. */
public final class Tls {
  private static final int ALERT_RECORD = 0x15;

  private Tls() {}

  /**
   * Trusts every certificate in a file, those in the chain of a private key included.
   *
   * @param file PEM, PKCS12 or JKS
   * @throws IOException with a message that names the file and the cause
   */
  public static SSLContext trusting(Path file, @Nullable String password) throws IOException {
    try {
      KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
      trusted.load(null, null);
      for (Certificate certificate : certificatesIn(file, password)) {
        trusted.setCertificateEntry("certificate" + trusted.size(), certificate);
      }
      if (trusted.size() == 0) {
        throw new IOException(
            password == null
                ? "it has no certificate, or needs a password"
                : "it has no certificate");
      }
      TrustManagerFactory managers =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      managers.init(trusted);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, managers.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw new IOException("cannot use the trust store " + file + ": " + causeOf(e), e);
    }
  }

  private static String causeOf(Exception failure) {
    if (failure instanceof NoSuchFileException) {
      return "there is no such file";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    return failure instanceof KeyStoreException
        ? "it is not PEM, PKCS12 or JKS"
        : String.valueOf(failure.getMessage());
  }

  private static List<Certificate> certificatesIn(Path file, @Nullable String password)
      throws IOException, GeneralSecurityException {
    byte[] bytes = Files.readAllBytes(file);
    if (new String(bytes, StandardCharsets.ISO_8859_1).contains("-----BEGIN ")) {
      return List.copyOf(
          CertificateFactory.getInstance("X.509")
              .generateCertificates(new ByteArrayInputStream(bytes)));
    }
    KeyStore store =
        KeyStore.getInstance(file.toFile(), password == null ? null : password.toCharArray());
    List<Certificate> found = new ArrayList<>();
    for (String alias : Collections.list(store.aliases())) {
      Certificate[] chain = store.getCertificateChain(alias);
      if (chain != null) {
        found.addAll(List.of(chain));
      } else if (store.isCertificateEntry(alias)) {
        found.add(store.getCertificate(alias));
      }
    }
    return found;
  }

  /** Layers TLS over a connection. Its handshake fails unless the certificate names that host. */
  public static SSLSocket over(Socket connected, SSLContext context, String host)
      throws IOException {
    SSLSocket socket =
        (SSLSocket)
            context.getSocketFactory().createSocket(connected, host, connected.getPort(), true);
    SSLParameters parameters = socket.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    socket.setSSLParameters(parameters);
    return socket;
  }

  /**
   * Whether a DataNode speaks TLS, found out by hanging up on a new connection, which it answers
   * with an alert if it does. Ask this before a handshake: without TLS, older releases of IoTDB
   * read the handshake's first bytes as the length of a request, and allocate 350 MB for it.
   *
   * @param in that connection's input
   */
  public static boolean answersWithAlert(Socket fresh, InputStream in) throws IOException {
    fresh.shutdownOutput();
    return in.read() == ALERT_RECORD;
  }

  /** Why the other side's certificate was refused, or null if the failure is another. */
  public static @Nullable String certificateProblem(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateException) {
        Throwable root = cause;
        while (root.getCause() != null) {
          root = root.getCause();
        }
        return String.valueOf(root.getMessage());
      }
    }
    return null;
  }
}
