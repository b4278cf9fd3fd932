package io.walfeed.replay.model;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.StringJoiner;
import org.junit.Test;

public class MappingTest {
  private static Mapping map(String... rules) {
    return new Mapping(List.of(rules), List.of(), false);
  }

  private static String route(Mapping mapping, String device, String template) {
    Mapping.Route route = mapping.route(device, template);
    StringJoiner text = new StringJoiner(" ").add("" + route.table());
    route.levels().forEach((column, value) -> text.add(column.name() + "=" + value));
    return text.toString();
  }

  @Test
  public void theFirstRuleThatMatchesDecides() {
    Mapping mapping =
        map(
            "template pump root.plant.{line}.* as pumps",
            "TEMPLATE * AS \"of {template}\"",
            "root.plant.{line}.oven*\u00a0as\tovens",
            "root.plant.`a b`.{kind}.**.{last} as k_{kind}",
            "  root.plant.{line}.{machine} ");
    assertEquals("pumps line=l1", route(mapping, "root.plant.l1.oven1", "pump"));
    assertEquals("of pump", route(mapping, "root.other.x", "pump"));
    assertEquals("ovens line=l1", route(mapping, "root.plant.l1.oven1", ""));
    assertEquals("k_fan last=z", route(mapping, "root.plant.`a b`.fan.x.y.z", ""));
    assertEquals("k_$1 last=z", route(mapping, "root.plant.`a b`.$1.z", ""));
    assertEquals("null line=1.5 machine=m`", route(mapping, "root.plant.`1.5`.`m```", ""));
    assertEquals("null", route(mapping, "root.plant.l1", ""));
    assertEquals("null", route(mapping, "root.plant.l1.m.deeper", ""));
  }

  @Test
  public void namesAreRenamedAndThenLowered() {
    Mapping mapping =
        new Mapping(
            List.of("Plant.Pumps as Readings", "root.P.{Kind}.* as {Kind}"),
            List.of("T as Temperature", "T in Readings as t_pump", "`a b` as \"c d\""),
            true);
    TableId pumps = new TableId("plant", "pumps");
    TableId tree = TableId.tree("root.P");
    assertEquals(List.of("readings"), mapping.tableNames(pumps));
    assertEquals(List.of("p"), mapping.tableNames(tree));
    assertEquals("fan", route(mapping, "root.P.Fan.f1", ""));
    assertEquals("t_pump", mapping.columnName(pumps, ColumnId.field("T")));
    assertEquals("temperature", mapping.columnName(tree, ColumnId.field("T")));
    assertEquals("c d", mapping.columnName(tree, ColumnId.field("`a b`")));
    assertEquals("rpm", mapping.columnName(tree, ColumnId.field("RPM")));
  }

  private static void assertRefused(String cause, Runnable parse) {
    String message = assertThrows(IllegalArgumentException.class, parse::run).getMessage();
    assertTrue(message, message.contains(cause));
  }

  @Test
  public void aRuleThatCannotWorkIsRefusedWithItsCause() {
    for (String rule :
        List.of(
            "",
            "root.a.* pumps",
            "root.a.* as",
            "root.a.* as a b",
            "pumps as p",
            "a.b",
            "a.* as b",
            "template t")) {
      assertRefused("is not of the form", () -> map(rule));
    }
    assertRefused("level 'line{n}'", () -> map("root.a.line{n} as t"));
    assertRefused("level ''", () -> map("root.a..b as t"));
    assertRefused("level '**'", () -> map("root.**.a.** as t"));
    assertRefused("defines {a} twice", () -> map("root.{a}.{a} as t"));
    assertRefused("uses {b}", () -> map("root.{a}.* as {b}"));
    assertRefused("brace", () -> map("root.{a}.* as {a"));
    assertRefused("not closed", () -> map("root.a.* as \"t"));
    assertRefused("63 bytes", () -> map("root.a.* as " + "é".repeat(32)));
    assertRefused("cannot be merged", () -> map("a.b as t", "a.c as t"));
    assertRefused("same table", () -> map("a.b as t", "A.B as u"));
    assertRefused("same column", () -> new Mapping(List.of(), List.of("a as b", "a as c"), false));
    assertRefused("is not of the form", () -> new Mapping(List.of(), List.of("a=b"), false));
  }
}
