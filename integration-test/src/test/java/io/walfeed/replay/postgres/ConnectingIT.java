package io.walfeed.replay.postgres;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.replay.Database;
import io.walfeed.it.replay.Freeze;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.replay.TargetFixture;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** URLs and variables, against a server without TLS and one with TLS and passwords. */
public class ConnectingIT {
  private static final String SECRET = "a+b c";
  private static final String STORE_PASSWORD = "password";

  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();

  private static PostgresCluster secure;
  private static Path certificate;
  private static Path otherCertificate;

  @Rule public final Database plain = new Database();
  @Rule public final Database tls = new Database(() -> secure);
  @Rule public final Timeout timeout = Timeout.seconds(300);

  @BeforeClass
  public static void startSecureServer() throws Exception {
    secure = PostgresCluster.start("fsync = off");
    KeyStore own = selfSigned("own");
    certificate = writeCertificate(own, "own");
    otherCertificate = writeCertificate(selfSigned("other"), "other");
    secure.writeFile("server.crt", Files.readString(certificate));
    secure.writeFile(
        "server.key",
        pem("PRIVATE KEY", own.getKey("own", STORE_PASSWORD.toCharArray()).getEncoded()));
    secure.writeFile(
        "pg_hba.conf",
        "host all replay 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n");
    try (Connection connection = secure.connect("postgres");
        Statement statement = connection.createStatement()) {
      statement.execute("ALTER ROLE replay PASSWORD '" + SECRET + "'");
      statement.execute("ALTER SYSTEM SET ssl = on");
    }
    secure.crash();
    secure.resume();
  }

  @AfterClass
  public static void stopSecureServer() {
    secure.close();
  }

  private static KeyStore selfSigned(String name) throws Exception {
    Path store = FOLDER.getRoot().toPath().resolve(name + ".p12");
    List<String> command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
            "-genkeypair",
            "-keyalg",
            "EC",
            "-alias",
            name,
            "-dname",
            "CN=" + name,
            "-ext",
            "san=ip:127.0.0.1",
            "-keystore",
            "" + store,
            "-storepass",
            STORE_PASSWORD);
    assertEquals(0, new ProcessBuilder(command).start().waitFor());
    return KeyStore.getInstance(store.toFile(), STORE_PASSWORD.toCharArray());
  }

  private static Path writeCertificate(KeyStore store, String name) throws Exception {
    return Files.writeString(
        FOLDER.newFile().toPath(), pem("CERTIFICATE", store.getCertificate(name).getEncoded()));
  }

  private static String pem(String label, byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n".formatted(label, body);
  }

  private static Map<String, String> environment(String... variables) {
    Map<String, String> environment = new HashMap<>(Map.of("HOME", "" + FOLDER.getRoot()));
    for (String variable : variables) {
      environment.put(variable.split("=", 2)[0], variable.split("=", 2)[1]);
    }
    return environment;
  }

  /** The server's port, the database, and whether the session is encrypted. */
  private static String reached(String url, String... variables) throws SQLException {
    try (PgSession session =
        TargetFixture.connector(url, environment(variables), PgTimeouts.DEFAULTS).connect()) {
      return session
          .query(
              "SELECT concat_ws(' ', inet_server_port(), current_database(), ssl)"
                  + " FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
              row -> row.getString(1))
          .get(0);
    }
  }

  private static void assertRefused(String cause, String url, String... variables) {
    assertMentions(
        SqlStates.describe(assertThrows(url, SQLException.class, () -> reached(url, variables))),
        cause);
  }

  @Test
  public void whatAsksForSecurityNeverConnectsInTheClear() {
    assertRefused("SSL", plain.url(), "PGSSLMODE=require");
    assertRefused("SSL", plain.url(), "PGREQUIRESSL=1");
    assertRefused("SSL", plain.url() + "?ssl=true", "PGSSLMODE=disable");
    assertRefused("SSL", plain.url() + "?sslrootcert=system");
    assertRefused("Channel binding", plain.url() + "?channel_binding=require");
    assertRefused("Channel binding", plain.url(), "PGCHANNELBINDING=require");
    assertRefused("uthentication", plain.url(), "PGREQUIREAUTH=scram-sha-256");
    assertThrows(SQLException.class, () -> reached(plain.url(), "PGGSSENCMODE=require"));
  }

  @Test
  public void aRootCertificateIsCheckedAsPsqlChecksIt() throws Exception {
    String url = tls.url() + "?password=a+b%20c&channel_binding=require";
    String encrypted = secure.port() + " " + tls.name() + " t";
    assertEquals(encrypted, reached(url, "PGSSLMODE=require"));
    assertEquals(encrypted, reached(url, "PGSSLMODE=verify-full", "PGSSLROOTCERT=" + certificate));
    assertRefused("SSL", url, "PGSSLMODE=require", "PGSSLROOTCERT=" + otherCertificate);
    assertRefused("SSL", url + "&sslrootcert=system");
  }

  @Test
  public void theAddressMayComeFromTheEnvironment() throws Exception {
    int port = SharedPostgres.get().port();
    assertEquals(
        port + " " + plain.name() + " f",
        reached(
            "postgresql://",
            "PGHOST=127.0.0.1",
            "PGPORT=" + port,
            "PGUSER=replay",
            "PGDATABASE=" + plain.name()));
  }

  @Test
  public void theFirstServerOfTheWantedKindIsUsed() throws Exception {
    int first = SharedPostgres.get().port();
    String url =
        "postgresql://replay@127.0.0.1:%d,127.0.0.1:%d/postgres?target_session_attrs="
            .formatted(secure.port(), first);
    String password = "PGPASSWORD=" + SECRET;
    tls.execute("ALTER DATABASE postgres SET default_transaction_read_only = on");
    try {
      assertEquals(secure.port() + " postgres t", reached(url + "primary", password));
      assertEquals(secure.port() + " postgres t", reached(url + "prefer-standby", password));
      assertEquals(first + " postgres f", reached(url + "read-write", password));
      assertRefused("not standby", url + "standby", password);
    } finally {
      tls.execute("ALTER DATABASE postgres RESET ALL");
    }
  }

  @Test
  public void aServerThatNeverAnswersTimesOut() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 5, InetAddress.getLoopbackAddress())) {
      String url = "postgresql://u@127.0.0.1:" + silent.getLocalPort() + "/d?sslmode=disable";
      assertRefused("timed out", url, "PGCONNECT_TIMEOUT=2");
    }
  }

  @Test
  public void aWriteThatIsStuckInTlsCanBeGivenUp() throws Exception {
    Duration brief = Duration.ofMillis(200);
    PgTimeouts timeouts = new PgTimeouts(brief, Duration.ofSeconds(10), brief, Duration.ofHours(1));
    PgConnector target =
        TargetFixture.connector(tls.url(), environment("PGPASSWORD=" + SECRET), timeouts);
    try (PgSession session = target.connect();
        Freeze freeze = new Freeze(session.backendPid)) {
      SQLException failure =
          assertThrows(
              SQLException.class, () -> session.queryLong("SELECT length(?)", new byte[32 << 20]));
      assertMentions(failure.getMessage(), "timed out", "backend " + freeze.pid());
      assertTrue(SqlStates.isOutage(failure));
    }
  }
}
