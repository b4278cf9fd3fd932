package io.walfeed.filter;

import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.Event;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.Test;

public class SelectorTest {
  private final Random random = new Random(1);

  private String path(int most, String... levels) {
    return random
        .ints(1 + random.nextInt(most), 0, levels.length)
        .mapToObj(i -> levels[i])
        .collect(joining(".", "root.db.", ""));
  }

  private List<String> patterns(int count) {
    return Stream.generate(() -> path(3, "a", "b", "*", "**")).limit(count).toList();
  }

  private static boolean matchesAny(List<String> patterns, String series) {
    return patterns.stream()
        .map(one -> one.replace(".", "\\.").replace("**", ".+").replace("*", "[^.]+"))
        .anyMatch(series::matches);
  }

  private static Event delete(String table, List<Event.TagMatch> tags, String... columns) {
    return new Event(Event.Kind.DELETE, List.of(), table, tags, List.of(columns), 0, 9);
  }

  private static Event delete(List<String> paths) {
    return new Event(Event.Kind.DELETE, paths, null, List.of(), List.of(), 0, 9);
  }

  @Test
  public void listsOfPathsSelectAndNarrowAsTheirRegularExpressionsSay() {
    int selectedAndDeleted = 0;
    for (int round = 0; round < 1_500; round++) {
      List<String> included = patterns(1 + random.nextInt(3));
      List<String> excluded = patterns(random.nextInt(2));
      Map<String, String> attributes = new HashMap<>(Map.of("path", String.join(" , ", included)));
      excluded.forEach(one -> attributes.put("exclude-path", one));
      Selector selector = new Selector(attributes, false);
      List<String> deleted = patterns(1);
      Event narrowed = selector.narrow(delete(deleted), "root.db");
      List<String> told = narrowed == null ? List.of() : narrowed.paths();
      for (int probe = 0; probe < 20; probe++) {
        String series = path(5, "a", "b", "c");
        int dot = series.lastIndexOf('.');
        String device = series.substring(0, dot);
        String what = attributes + " " + deleted + " " + told + " " + series;
        boolean selected = matchesAny(included, series) && !matchesAny(excluded, series);
        assertEquals(
            what, selected, selector.selectsColumn("", device, series.substring(dot + 1), "", ""));
        assertTrue(what, selector.match(device) != (selected ? Match.NONE : Match.ALL));
        assertTrue(
            what,
            selected
                ? selector.selectsDatabase("root.db")
                : !selector.selectsAllColumnsIn("root.db"));
        if (!matchesAny(excluded, series)) {
          assertEquals(what, selected && matchesAny(deleted, series), matchesAny(told, series));
        }
        selectedAndDeleted += selected && matchesAny(deleted, series) ? 1 : 0;
      }
    }
    assertTrue(selectedAndDeleted > 1_000);
  }

  @Test
  public void aDeleteNamesOnlyWhatIsSelectedInItsDatabase() {
    Selector selector =
        new Selector(
            Map.of(
                "path",
                "root.db.*.t,root.db.`x,y`.**,root.other.**",
                "exclude-path",
                "root.db.old.**"),
            false);
    assertEquals(
        delete(List.of("root.db.*.t", "root.db.`x,y`.**")),
        selector.narrow(delete(List.of("root.**")), "root.db"));
    assertNull(selector.narrow(delete(List.of("root.db.old.*", "root.db.a.u")), "root.db"));
    Event drop = Event.ofRegion(Event.Kind.DROP_DATABASE, "root.db", false);
    assertEquals(drop, selector.narrow(drop, "root.db"));
  }

  @Test(timeout = 60_000)
  public void aDeleteThatWouldBecomeTooManyPathsStaysAsItIs() {
    Selector selector = new Selector(Map.of("path", "root" + ".**.a".repeat(30) + ".**"), false);
    Event wide = delete(List.of("root" + ".**.b".repeat(30)));
    assertEquals(wide, selector.narrow(wide, "root.db"));
  }

  @Test
  public void aColumnFilterIgnoresCaseAndNeverDropsATag() {
    Selector selector =
        new Selector(
            Map.of(
                "column-filter",
                "Table_Name = 'Pumps' AND column_name LIKE 'T%' OR datatype IN (\"float\") AND category != 'attribute'"
                    + " AND regexp_like(database, '^PL')"),
            true);
    assertTrue(selector.selectsColumn("x", "pumps", "temp", "TEXT", "FIELD"));
    assertFalse(selector.selectsColumn("x", "fans", "temp", "FLOAT", "FIELD"));
    assertTrue(selector.selectsColumn("plant", "fans", "rpm", "FLOAT", "FIELD"));
    assertFalse(selector.selectsColumn("plant", "fans", "rpm", "FLOAT", "ATTRIBUTE"));
    assertTrue(selector.selectsColumn("x", "fans", "site", "STRING", "TAG"));
  }

  @Test
  public void aTablesDeleteIsDroppedOnlyIfItCannotConcernWhatIsSelected() {
    Selector selector =
        new Selector(
            Map.of(
                "tag-filter",
                "site = 'n' AND NOT unit LIKE 'x%'",
                "column-filter",
                "column_name != 'u' AND datatype = 'FLOAT'"),
            true);
    Function<String, List<Event.TagMatch>> site =
        value -> List.of(new Event.TagMatch(0, "site", value));
    for (Event kept :
        List.of(
            delete("t", List.of()),
            delete("t", site.apply("n")),
            delete(null, List.of()),
            delete("t", List.of(new Event.TagMatch(0, null, "s"))))) {
      assertEquals(kept, selector.narrow(kept, "db"));
    }
    assertNull(selector.narrow(delete("t", site.apply("s")), "db"));
    assertNull(selector.narrow(delete("t", site.apply(null)), "db"));
    assertNull(selector.narrow(delete("t", List.of(new Event.TagMatch(1, "unit", "x1"))), "db"));
    assertEquals(
        delete("t", List.of(), "v"), selector.narrow(delete("t", List.of(), "u", "v"), "db"));
    assertNull(selector.narrow(delete("t", List.of(), "u"), "db"));
  }

  @Test
  public void aValueFilterNeedsTheRightToReadWhatItTests() {
    Map<String, String> attributes = new HashMap<>(Map.of("path", "root.db.d.t,root.db.e.**"));
    assertEquals(
        List.of("root.db.d.t", "root.db.e.**"), new Selector(attributes, false).pathsToRead());
    attributes.put("value-filter", "secret > 1");
    assertEquals(
        List.of("root.db.d.t", "root.db.e.**", "root.db.d.*"),
        new Selector(attributes, false).pathsToRead());
  }
}
