package io.walfeed.log;

import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.WalInspector.FileReport;
import io.walfeed.wal.Damage;
import io.walfeed.wal.EntrySummary;
import io.walfeed.wal.EntrySummary.EntryKind;
import io.walfeed.wal.Inserts;
import io.walfeed.wal.OtherEntries;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.Test;

public class WalInspectorTest extends RegionTestBase {
  private final List<Object> contents = new ArrayList<>();
  private final List<FileReport> reports = new ArrayList<>();

  /** Each file's name, state and number of entries. */
  private String inspect(Path path) throws IOException {
    contents.clear();
    reports.clear();
    WalInspector.inspect(
        path,
        new WalInspector.Visitor() {
          @Override
          public void entry(Path file, EntrySummary entry) {
            contents.add(entry);
          }

          @Override
          public void event(Path file, long offset, long arrivalMs, StoredEvent event) {
            contents.add(event.toEvent());
          }

          @Override
          public void file(FileReport report) {
            reports.add(report);
          }
        });
    return reports.stream()
        .map(report -> report.file().getFileName() + " " + report.state() + " " + report.entries())
        .collect(Collectors.joining(", "));
  }

  private void writeFiles(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      region.retain().write(row(i));
      region.write(row(i));
      region.roll();
    }
  }

  @Test
  public void summarisesEveryFormOfInsert() throws IOException {
    List<EntrySummary> expected = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      Inserts.Insert insert = new Inserts(new Random(i * 7919L), i % 2 == 0).next();
      byte[] entry = i % 3 == 0 ? WalFixture.replicated(insert.entry()) : insert.entry();
      var times = insert.rows().stream().mapToLong(Inserts.Row::time).summaryStatistics();
      expected.add(
          new EntrySummary(
              region.write(entry).offset(),
              entry.length,
              Map.of(4, EntryKind.ROW, 5, EntryKind.TABLET, 8, EntryKind.ROWS).get((int) entry[0]),
              i % 3 == 0,
              insert.rows().stream().map(Inserts.Row::target).distinct().toList(),
              insert.rows().size(),
              times.getMin(),
              times.getMax()));
    }
    assertEquals("_0-0-1.wal OPEN 200", inspect(region.hostFile(0)));
    assertEquals(expected, contents);
    assertEquals(3, expected.stream().map(EntrySummary::kind).distinct().count());
    assertEquals(expected.stream().mapToLong(EntrySummary::rows).sum(), reports.get(0).rows());
  }

  @Test
  public void showsEventsAtTheirPlaces() throws IOException {
    byte[] delete = OtherEntries.treeDelete();
    region.retain().write(delete);
    region.record(LOAD);
    region.write(OtherEntries.all().toArray(byte[][]::new));
    region.record(LOAD);
    inspect(retained("0.wal"));
    List<String> paths = List.of("root.db.d.s", "root.db.**");
    assertEquals(
        new EntrySummary(0, delete.length, EntryKind.TREE_DELETE, false, paths, 0, 3, 9),
        contents.get(0));
    assertEquals(1, contents.indexOf(LOAD));
    assertEquals(2 + OtherEntries.all().size(), contents.lastIndexOf(LOAD));
  }

  @Test
  public void findsNoFaultInWhatCrashesAndTheHostLeave() throws IOException {
    writeFiles(2);
    region.crashAndRestart();
    region.write(row(0));
    region.tear(row(1), 9);
    Files.delete(region.hostFile(1));
    Files.copy(region.hostFile(0), region.hostFile(0).resolveSibling("copy.wal"));
    assertEquals(
        "_0-0-1.wal SEALED 2, _2-0-1.wal OPEN 0, _3-0-1.wal OPEN 1, copy.wal SEALED 2, "
            + "0.wal SEALED 2, 1.wal SEALED 2, 2.wal REPAIRED 0, 3.wal OPEN 1",
        inspect(folder.getRoot().toPath()));
  }

  @Test
  public void reportsEachFaultAndGoesOn() throws IOException {
    writeFiles(8);
    region.record(LOAD);
    for (String name : List.of("0.wal", "2.wal", "3.wal")) {
      Files.delete(retained(name));
    }
    Damage.truncate(retained("4.wal"), 20 + ROW_BYTES);
    Damage.overwrite(retained("5.wal"), 16 + ROW_BYTES, 99);
    Damage.overwrite(retained("6.arrivals"), 0, 99);
    Damage.truncate(retained("8.events"), 20);
    assertEquals(
        "0.wal MISSING 0, 1.wal SEALED 2, 2.wal MISSING 0, 4.wal DAMAGED 1, 5.wal DAMAGED 1, "
            + "6.wal DAMAGED 2, 7.wal SEALED 2, 8.wal DAMAGED 0",
        inspect(retained("")));
    assertEquals(
        retained("2.wal") + " is missing, and so are the next 1", reports.get(2).problem());
    assertTrue(reports.get(7).problem().contains("" + retained("8.events")));
    assertEquals("4.wal DAMAGED 1", inspect(retained("4.wal")));
  }

  @Test
  public void checksTheManifest() throws IOException {
    region.retain().write(row(0));
    Files.delete(retained("0.wal"));
    assertEquals("0.wal MISSING 0", inspect(retained("")));
    Damage.truncate(retained("region"), 20);
    assertEquals("region DAMAGED 0", inspect(retained("")));
  }

  @Test
  public void saysThatAFileIsNoWal() throws IOException {
    for (String text : List.of("hi", "some text that is long enough to hold an entry")) {
      Path notes = Files.writeString(folder.getRoot().toPath().resolve("notes"), text);
      assertEquals("notes DAMAGED 0", inspect(notes));
      assertTrue(reports.get(0).problem().contains("V2-WAL"));
    }
  }
}
