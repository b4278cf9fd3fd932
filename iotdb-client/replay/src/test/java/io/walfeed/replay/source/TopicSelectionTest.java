package io.walfeed.replay.source;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.Test;

public class TopicSelectionTest {
  private static TopicSelection of(String key, String value) {
    boolean tableModel = key.equals("database") || key.equals("table");
    return new TopicSelection(
        FakeSource.topic(tableModel, Map.of(key, value), List.of(), Set.of()), false);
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
    assertEquals("root.p.d", of("path", "root.p.d.v").commonPathIn("root.p"));
    assertEquals("root.p", of("pattern", "root.p.li").commonPathIn("root.p"));
    assertEquals("root.q.r", of("path", "root.q.**").commonPathIn("root.q.r"));
  }

  @Test
  public void aGrantMustCoverAllThatTheTopicCanSelect() {
    String grants = "root.** root.p.** root.p.d.** root.p.d.v root.p.d.v.** root.pp.**";
    assertEquals("root.** root.p.**", among(of("path", "root.p.*.v")::isCoveredBy, grants));
    assertEquals("root.** root.p.**", among(of("pattern", "root.p.d")::isCoveredBy, grants));
    assertEquals("root.**", among(of("pattern", "root")::isCoveredBy, grants));
    assertEquals(
        "root.** root.p.** root.p.d.** root.p.d.v",
        among(of("path", "root.p.d.v")::isCoveredBy, grants));
    assertEquals("root.p.**", of("path", "root.p.in*.v").pathToGrant());
    assertEquals("root.p.d.v", of("path", "root.p.d.v").pathToGrant());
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
