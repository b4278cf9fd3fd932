package io.walfeed.common;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import java.util.List;
import java.util.stream.Stream;
import org.junit.Test;

public class PathPatternTest {
  private static void assertMatches(String text, String... expected) {
    PathPattern pattern = new PathPattern(text);
    List<String> matched =
        Stream.of("root.p.v", "root.p.d.v", "root.p.d.w", "root.p.d.e.v", "root.p.`d.e`.v")
            .filter(
                series -> {
                  int dot = series.lastIndexOf('.');
                  return pattern.matchesDevice(series.substring(0, dot))
                      && pattern.matchesMeasurement(series.substring(dot + 1));
                })
            .toList();
    assertEquals(text, List.of(expected), matched);
  }

  @Test
  public void oneStarStaysInItsLevelAndTwoTakeAtLeastOne() {
    assertMatches("root.p.*", "root.p.v");
    assertMatches("root.p.*.v", "root.p.d.v", "root.p.`d.e`.v");
    assertMatches("root.p.d*.w*", "root.p.d.w");
    assertMatches("root.p.d.**", "root.p.d.v", "root.p.d.w", "root.p.d.e.v");
    assertMatches("root.p.**.v", "root.p.d.v", "root.p.d.e.v", "root.p.`d.e`.v");
    assertMatches("root.p.d.v.**");
  }

  @Test
  public void backquotesMakeDotsAndStarsPlain() {
    assertMatches("root.p.`d.e`.`v`", "root.p.`d.e`.v");
    assertMatches("root.p.`*`.v");
    assertEquals("root.p.`*`", new PathPattern("root.p.`*`.*").exactDevice());
    assertNull(new PathPattern("root.p.d.**").exactDevice());
  }
}
