package io.walfeed.host.support;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.filter.Match;
import io.walfeed.filter.SeriesPattern;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.Test;

/**
 * A topic's path means what it means to IoTDB's own matcher, and takes no more than linear time.
 */
public class PathMatchingTest {
  private static final List<String> NAMES = List.of("a", "b", "ab", "ba", "`a.b`", "`*`");
  private static final List<String> LEVELS =
      List.of("a", "b", "ab", "`a.b`", "`*`", "*", "*", "**", "**", "a*", "*a", "*b*");

  private final IotdbSyntax syntax = new IotdbSyntax("ms", false);
  private final Random random = new Random(1);

  private String path(List<String> levels, int most) {
    return random
        .ints(1 + random.nextInt(most), 0, levels.size())
        .mapToObj(levels::get)
        .collect(Collectors.joining(".", "root.", ""));
  }

  private static boolean hostMatches(String pattern, String series) {
    return IotdbSyntax.parse(pattern).matchFullPath(IotdbSyntax.parse(series));
  }

  @Test
  public void everyAnswerAgreesWithTheHostsMatchOfWholePaths() {
    int matches = 0;
    for (int round = 0; round < 5000; round++) {
      String pattern = path(LEVELS, 4);
      String other = path(LEVELS, 4);
      SeriesPattern ours = syntax.path(pattern);
      String device = path(NAMES, 3);
      String measurement = NAMES.get(random.nextInt(NAMES.size()));
      String database = "root." + IotdbSyntax.parse(device).getNodes()[1];
      String what = pattern + " on " + device + "." + measurement;
      boolean expected = hostMatches(pattern, device + "." + measurement);
      assertEquals(what, expected, ours.matches(device, measurement));
      if (expected) {
        matches++;
        assertTrue(what, ours.match(device) != Match.NONE && ours.mayOverlapDatabase(database));
        assertTrue(
            what + " and " + other,
            ours.narrow(other).stream()
                    .anyMatch(part -> hostMatches(part, device + "." + measurement))
                == hostMatches(other, device + "." + measurement));
      } else {
        assertFalse(
            what,
            ours.match(device) == Match.ALL
                || ours.coversDatabase(database)
                || !ours.narrow(device + "." + measurement).isEmpty());
      }
    }
    assertTrue(matches > 200);
  }

  @Test(timeout = 120_000)
  public void manyWildcardsDoNotBacktrack() {
    SeriesPattern pattern = syntax.path("root" + ".**.a".repeat(30) + ".b");
    assertFalse(pattern.matches("root" + ".a".repeat(120), "a"));
    assertTrue(pattern.matches("root" + ".a".repeat(120), "b"));
  }
}
