package io.walfeed.wal;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;

import io.walfeed.protocol.Event;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class RegionLogTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  @Test
  public void retainsThroughRollsAndRestarts() throws Exception {
    try (LiveRegion region = new LiveRegion(folder.getRoot().toPath(), new FakeClock()).retain()) {
      region.write(row(0));
      region.roll();
      region.accept(row(1));
      region.record(Event.ofRegion(Event.Kind.LOAD, "root.db", false));
      region.tear(row(9), 20);
      region.crashAndRestart();
      region.writeInSegmentsOf(7, row(2));
      region.stop();
      region.restart();
      region.deleteOutdatedFiles();
      assertEntries(rows(0, 3), retainedBy(region.log()));
    }
  }
}
