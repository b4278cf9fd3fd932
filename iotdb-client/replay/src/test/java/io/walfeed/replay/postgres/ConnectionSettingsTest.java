package io.walfeed.replay.postgres;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.postgresql.Driver;

/** Nothing here connects. */
public class ConnectionSettingsTest {
  private static final String PASSWORD_FILE = "org.postgresql.pgpassfile";
  private static final Map<String, String> ENVIRONMENT = Map.of("PGPASSWORD", "inherited");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** A property as the driver gets it for the first server. */
  private static String property(ConnectionSettings settings, String name) {
    InetSocketAddress first = settings.serversInTurn().get(0);
    return Driver.parseURL(settings.jdbcUrl(first), settings.login(first)).getProperty(name);
  }

  private static String login(String url, Map<String, String> environment) {
    ConnectionSettings target = new ConnectionSettings(url, environment);
    return property(target, "user") + " " + property(target, "password") + " " + target;
  }

  @Test
  public void bothFormsOfUrlAreRead() {
    assertEquals("ann inherited h:1/d", login("postgresql://ann@h:1/d", ENVIRONMENT));
    assertEquals("a@b p:+/ h:5432/d e", login("postgres://a%40b:p:+%2F@h/d%20e", ENVIRONMENT));
    assertEquals("ann inherited [::1]:1/d", login("postgresql://ann@[::1]:1/d", ENVIRONMENT));
    assertEquals("ann inherited h:1/d", login("jdbc:postgresql://h:1/d?user=ann", ENVIRONMENT));
    assertEquals(
        "require",
        property(
            new ConnectionSettings("postgresql://h/d?sslmode=require", ENVIRONMENT), "sslmode"));
  }

  @Test
  public void thePasswordFileIsTheLastResort() throws Exception {
    Path file = Files.writeString(folder.newFile().toPath(), "h:1:*:bob:no\nh:1:d:ann:filed\n");
    System.setProperty(PASSWORD_FILE, file.toString());
    try {
      assertEquals("ann filed h:1/d", login("postgresql://ann@h:1/d", Map.of()));
      assertEquals("ann inherited h:1/d", login("postgresql://ann@h:1/d", ENVIRONMENT));
    } finally {
      System.clearProperty(PASSWORD_FILE);
    }
  }

  @Test
  public void aPlusIsASpaceOnlyInAJdbcUrl() {
    assertEquals("u a+b c h:5432/d", login("postgresql://u@h/d?password=a+b%20c", ENVIRONMENT));
    assertEquals("u a b h:5432/d", login("jdbc:postgresql://h/d?user=u&password=a+b", ENVIRONMENT));
  }

  @Test
  public void theUrlWinsOverAServiceAndThatOverTheEnvironment() throws Exception {
    Path services =
        Files.writeString(
            folder.newFile().toPath(),
            "[other]\nhost=no\n[s]\n# a note\nport=2\ndbname=served\nchannel_binding=require\n");
    Map<String, String> environment =
        Map.of(
            "PGHOST",
            "e",
            "PGPORT",
            "1",
            "PGDATABASE",
            "inherited",
            "PGUSER",
            "u",
            "PGPASSWORD",
            "p",
            "PGSERVICEFILE",
            "" + services);
    assertEquals("u p e:1/inherited", login("postgresql://", environment));
    assertEquals("u p h:1/d", login("postgresql://h/d", environment));
    assertEquals(
        "v p q:3/r", login("postgresql://u@h:9/d?host=q&port=3&dbname=r&user=v", environment));
    assertEquals("u p a:7,b:5432/d", login("postgresql://a:7,b/d", environment));
    assertEquals("u p e:2/d", login("postgresql:///d?service=s", environment));
    assertEquals("u p h:5432/d", login("jdbc:postgresql://h/d", environment));
    assertEquals(
        "require",
        property(new ConnectionSettings("postgresql://?service=s", environment), "channelBinding"));
  }

  @Test
  public void aNamedPasswordFileIsMatchedForTheServer() throws Exception {
    Path file =
        Files.writeString(folder.newFile().toPath(), "#h:*:*:*:no\nh:2:*:*:no\n*:1:d:ann:a\\:b\n");
    assertEquals("ann a:b h:1/d", login("postgresql://ann@h:1/d", Map.of("PGPASSFILE", "" + file)));
    assertEquals("ann a:b h:1/d", login("postgresql://ann@h:1/d?passfile=" + file, Map.of()));
  }

  @Test
  public void whatCannotBeHonouredIsRefusedByName() {
    Map<String, String> refused =
        Map.of(
            "PGSSLMODE", "requier",
            "PGSSLCRL", "revoked.pem",
            "PGSSLMINPROTOCOLVERSION", "TLSv1.3",
            "PGSSLCERTMODE", "require",
            "PGHOSTADDR", "127.0.0.1",
            "PGHOST", "/run/postgresql",
            "PGPORT", "65536",
            "PGCONNECT_TIMEOUT", "soon",
            "PGTARGETSESSIONATTRS", "writable");
    refused.forEach((name, value) -> assertRefused(name, "postgresql:///d", Map.of(name, value)));
    assertRefused("sslMode", "jdbc:postgresql://h/d?sslMode=require", Map.of());
    assertRefused("neither psql nor", "postgresql://h/d?encrypt=true", Map.of());
    assertRefused("verify-full", "postgresql://h/d?sslrootcert=system&sslmode=require", Map.of());
    assertRefused("service absent", "postgresql://h/d", Map.of("PGSERVICE", "absent"));
  }

  private static void assertRefused(String cause, String url, Map<String, String> environment) {
    String message =
        assertThrows(
                cause,
                IllegalArgumentException.class,
                () -> new ConnectionSettings(url, environment))
            .getMessage();
    assertTrue(message, message.contains(cause));
  }

  @Test
  public void aBadUrlIsRefusedWithoutItsPassword() {
    for (String url :
        List.of(
            "",
            "h:1/d",
            "mysql://a:secret@h/d",
            "postgresql://a:secret%@h/d",
            "postgresql://a:secret@h:x/d")) {
      String message =
          assertThrows(
                  url, IllegalArgumentException.class, () -> new ConnectionSettings(url, Map.of()))
              .getMessage();
      assertFalse(message, message.contains("secret"));
    }
  }
}
