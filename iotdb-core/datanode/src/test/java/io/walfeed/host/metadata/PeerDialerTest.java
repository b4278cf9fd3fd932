package io.walfeed.host.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.PeerSettingsException;
import io.walfeed.config.Settings;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ServerSocketFactory;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Two DataNodes with a certificate each from one authority, of which the second is a plain socket
 * here.
 */
public class PeerDialerTest {
  private static final String PASSWORD = "secret";

  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();
  private static KeyStore all;

  @BeforeClass
  public static void makeCertificates() throws Exception {
    File file = new File(FOLDER.getRoot(), "all.p12");
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    for (String key :
        List.of(
            "ca -ext bc:c",
            "own -signer ca",
            "peer -signer ca -ext san=ip:127.0.0.1",
            "stranger")) {
      List<String> command =
          new ArrayList<>(
              List.of(keytool, "-J-XX:TieredStopAtLevel=1", "-keystore", file.getPath()));
      String words = "-genkeypair -keyalg EC -storepass %s -dname CN=%s -alias %s";
      command.addAll(List.of(words.formatted(PASSWORD, key.split(" ")[0], key).split(" ")));
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      assertEquals(
          new String(process.getInputStream().readAllBytes(), UTF_8), 0, process.waitFor());
    }
    all = KeyStore.getInstance(file, PASSWORD.toCharArray());
  }

  private static KeyStore keyStoreOf(String alias) throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    char[] password = PASSWORD.toCharArray();
    store.setKeyEntry(alias, all.getKey(alias, password), password, all.getCertificateChain(alias));
    return store;
  }

  private static String fileOf(String alias) throws Exception {
    File file = FOLDER.newFile();
    try (OutputStream out = new FileOutputStream(file)) {
      keyStoreOf(alias).store(out, PASSWORD.toCharArray());
    }
    return file.getPath().replace('\\', '/');
  }

  private static PeerDialer dialer(String ownKey, String... moreSettings) throws Exception {
    String file = "key_store_path=%s\nkey_store_pwd=%s\n".formatted(fileOf(ownKey), PASSWORD);
    Settings settings = Settings.parse((file + String.join("\n", moreSettings)).getBytes(UTF_8));
    assertEquals(List.of(), settings.problems());
    return new PeerDialer(settings.trustStore());
  }

  /** Answers each byte with the next higher one. */
  private static final class Peer implements AutoCloseable {
    final ServerSocket server;
    final List<Integer> received = new CopyOnWriteArrayList<>();

    Peer(ServerSocketFactory sockets) throws IOException {
      server = sockets.createServerSocket(0, 5, InetAddress.getByName("127.0.0.1"));
      new Thread(this::serve).start();
    }

    static Peer withKey(String alias) throws Exception {
      KeyManagerFactory keys =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keys.init(keyStoreOf(alias), PASSWORD.toCharArray());
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), null, null);
      return new Peer(context.getServerSocketFactory());
    }

    private void serve() {
      while (!server.isClosed()) {
        try (Socket socket = server.accept()) {
          int first = socket.getInputStream().read();
          if (first >= 0) {
            received.add(first);
            socket.getOutputStream().write(first + 1);
          }
        } catch (IOException e) {
          // A caller has refused us, or the test is over.
        }
      }
    }

    void assertAnswers(PeerDialer dialer) throws IOException {
      try (Socket socket =
          dialer.connect(
              new DataNodeInfo(2, "127.0.0.1", server.getLocalPort(), "Running"), true)) {
        socket.getOutputStream().write(7);
        assertEquals(8, socket.getInputStream().read());
      }
    }

    void assertRefused(PeerDialer dialer, String part) {
      String message =
          assertThrows(PeerSettingsException.class, () -> assertAnswers(dialer)).getMessage();
      assertTrue(message, message.contains(part));
      assertEquals(List.of(), received);
    }

    @Override
    public void close() throws IOException {
      server.close();
    }
  }

  @Test
  public void itTrustsTheAuthorityOfItsOwnKeyOrElseTheTrustStore() throws Exception {
    try (Peer peer = Peer.withKey("peer")) {
      String path = "subscription_consensus_trust_store_path=";
      peer.assertRefused(dialer("stranger"), "certificate is refused");
      peer.assertRefused(dialer("own", path + fileOf("stranger")), "certificate is refused");
      peer.assertRefused(dialer("own", path + "absent"), "absent: there is no such file");
      peer.assertRefused(
          dialer("own", path + fileOf("ca"), "subscription_consensus_trust_store_pwd=wrong"),
          "password");
      peer.assertAnswers(dialer("own"));
      peer.assertAnswers(dialer("stranger", path + fileOf("ca")));
    }
  }

  @Test
  public void aTrustedCertificateMustNameTheHost() throws Exception {
    try (Peer peer = Peer.withKey("own")) {
      peer.assertRefused(dialer("own"), "it must name 127.0.0.1");
    }
  }

  @Test
  public void aPortWithoutTlsIsSentNoHandshake() throws Exception {
    try (Peer peer = new Peer(ServerSocketFactory.getDefault())) {
      peer.assertRefused(dialer("own"), "does not use TLS");
    }
  }
}
