package io.walfeed.it.sandbox;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Iotdb;
import java.time.LocalDate;
import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;
import org.junit.Rule;
import org.junit.Test;

/** The comparison that the other tests trust, checked without a feed in between. */
public class CellsIT {
  @Rule public final Iotdb iotdb = new Iotdb();

  @Test
  public void aFoldedTableEqualsSelect() throws Exception {
    String tables = iotdb.tableDatabase();
    Tablet tablet = tablet("t");
    iotdb.table().insertRelationalTablet(tablet);
    Cells table = Cells.selectTables(iotdb.table(), tables);
    assertEquals(4, table.size());
    new Cells().add(tablet).assertEquals(table);
  }

  @Test
  public void aFoldedDeviceEqualsSelectUntilOneValueDiffers() throws Exception {
    String tree = iotdb.treeDatabase();
    Tablet tablet = tablet(tree + ".d");
    iotdb.tree().insertTablet(tablet);
    Cells selected = Cells.selectTree(iotdb.tree(), tree);
    assertEquals(7, selected.size());
    new Cells().add(tablet).assertEquals(selected);

    tablet.addValue(1, "raw", new byte[] {-2, 0});
    assertThrows(AssertionError.class, () -> new Cells().add(tablet).assertEquals(selected));
  }

  private static Tablet tablet(String target) {
    List<String> names = List.of("site", "model", "day", "raw");
    List<TSDataType> types =
        List.of(TSDataType.STRING, TSDataType.STRING, TSDataType.DATE, TSDataType.BLOB);
    Tablet tablet =
        new Tablet(
            target,
            names,
            types,
            List.of(
                ColumnCategory.TAG,
                ColumnCategory.ATTRIBUTE,
                ColumnCategory.FIELD,
                ColumnCategory.FIELD));
    for (int row = 0; row < 2; row++) {
      tablet.addTimestamp(row, row);
      tablet.addValue(row, "site", "zürich");
      tablet.addValue(row, "model", "m" + row);
      tablet.addValue(row, "day", LocalDate.of(2024, 2, 28 + row));
    }
    tablet.addValue(1, "raw", new byte[] {-1, 0});
    return tablet;
  }
}
