package io.walfeed.client;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.Map;
import org.junit.Test;

public class TableFilterTest {
  @Test
  public void wholeNamesMatchInAnyLetterCase() {
    TableFilter filter = TableFilter.of(Map.of("database", "grid", "table", "meter_.*"));
    assertTrue(filter.selectsDatabase("GRID"));
    assertFalse(filter.selectsDatabase("grid2"));
    assertTrue(filter.selectsTable("meter_1"));
    assertFalse(filter.selectsTable("grid"));
    assertTrue(TableFilter.of(Map.of()).selectsTable("any"));
  }

  @Test
  public void aBadExpressionNamesItsAttribute() {
    Exception e =
        assertThrows(IllegalArgumentException.class, () -> TableFilter.of(Map.of("table", "(")));
    assertTrue(
        e.getMessage(),
        e.getMessage().startsWith("the topic's table must be a regular expression"));
  }
}
