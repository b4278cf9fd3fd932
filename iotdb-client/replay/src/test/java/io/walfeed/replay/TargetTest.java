package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Nothing here connects. */
public class TargetTest {
  private static final String PASSWORD_FILE = "org.postgresql.pgpassfile";
  private static final Map<String, String> ENVIRONMENT = Map.of("PGPASSWORD", "inherited");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static String login(String url, Map<String, String> environment) {
    Target target = new Target(url, environment);
    return target.property("user") + " " + target.property("password") + " " + target;
  }

  @Test
  public void bothFormsOfUrlAreRead() {
    assertEquals("ann inherited h:1/d", login("postgresql://ann@h:1/d", ENVIRONMENT));
    assertEquals("a@b p:+/ h:5432/d e", login("postgres://a%40b:p:+%2F@h/d%20e", ENVIRONMENT));
    assertEquals("ann inherited [::1]:1/d", login("postgresql://ann@[::1]:1/d", ENVIRONMENT));
    assertEquals("ann inherited h:1/d", login("jdbc:postgresql://h:1/d?user=ann", ENVIRONMENT));
    assertEquals(
        "require", new Target("postgresql://h/d?sslmode=require", ENVIRONMENT).property("sslmode"));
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
  public void aBadUrlIsRefusedWithoutItsPassword() {
    for (String url :
        List.of(
            "",
            "h:1/d",
            "mysql://a:secret@h/d",
            "postgresql://a:secret%@h/d",
            "postgresql://a:secret@h:x/d")) {
      String message =
          assertThrows(url, IllegalArgumentException.class, () -> new Target(url, Map.of()))
              .getMessage();
      assertFalse(message, message.contains("secret"));
    }
  }
}
