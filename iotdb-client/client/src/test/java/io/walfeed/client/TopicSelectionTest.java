package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.Test;

public class TopicSelectionTest {
  private static TopicSelection of(String key, String value) {
    boolean tableModel = key.equals("database") || key.equals("table");
    return of(tableModel, Map.of(key, value));
  }

  static TopicSelection of(boolean tableModel, Map<String, String> attributes) {
    TopicInfo topic =
        new TopicInfo(
            "t",
            Instant.EPOCH,
            tableModel,
            attributes,
            Long.MIN_VALUE,
            Long.MAX_VALUE,
            "c",
            TimeUnit.MILLISECONDS,
            List.of(),
            Set.of());
    return new TopicSelection(topic, false);
  }

  private static String among(Predicate<String> test, String all) {
    return String.join(" ", Stream.of(all.split(" ")).filter(test).toList());
  }

  private static String databases(String key, String value) {
    return among(
        of(key, value)::selectsDatabase, "root.p root.pp root.q.r root.__system root.__audit");
  }

  @Test
  public void onlyDatabasesThatCanHoldASelectedSeriesAreListed() {
    assertEquals("root.p root.pp root.q.r root.__system", databases("path", "root.**"));
    assertEquals("root.p", databases("path", "root.p.line.**"));
    assertEquals("root.p root.pp", databases("path", "root.p*.d.v"));
    assertEquals("root.p root.pp root.__system", databases("path", "root.*.v"));
    assertEquals("root.q.r", databases("path", "root.q.**"));
    assertEquals("", databases("path", "root.p"));
    assertEquals("root.p root.pp", databases("pattern", "root.p"));
    assertEquals("root.p", databases("pattern", "root.p.li"));
  }

  @Test
  public void devicesAreListedFromTheDeepestFixedLevel() {
    assertEquals("root.p.line", of("path", "root.p.line.*.v").commonPathIn("root.p"));
    assertEquals(
        "root.p.a", of("path", "root.p.a.x.v, root.q.**, root.p.a.y.*").commonPathIn("root.p"));
    assertEquals("root.p.d", of("path", "root.p.d.v").commonPathIn("root.p"));
    assertEquals("root.p", of("pattern", "root.p.li").commonPathIn("root.p"));
    assertEquals("root.q.r", of("path", "root.q.**").commonPathIn("root.q.r"));
  }

  @Test
  public void namesOfTheTableModelIgnoreCase() {
    assertTrue(of("database", "Plant").selectsDatabase("plant"));
    assertTrue(of("table", "PUMP.*").selectsTable("pumps"));
    assertFalse(of("database", ".*").selectsDatabase("information_schema"));
  }

  /** A backtracking matcher would not finish these. */
  @Test(timeout = 60_000)
  public void noExpressionTakesExponentialTime() {
    assertFalse(of("database", "([a-z0-9]+_?){1,16}_prod").selectsDatabase("a".repeat(60)));
    assertFalse(
        of("path", "root" + ".**".repeat(30) + ".x.v").selectsDevice("root" + ".a".repeat(70)));
    assertFalse(
        of("path", "root." + "*a".repeat(30) + "*b*.v").selectsDevice("root." + "a".repeat(70)));
  }
}
