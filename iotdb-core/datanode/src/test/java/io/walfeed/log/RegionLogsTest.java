package io.walfeed.log;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.Test;

public class RegionLogsTest extends RegionTestBase {
  private RegionLogs regions(Map<Path, Path> roots) {
    return new RegionLogs(roots, region.context());
  }

  private Path path(String name) {
    return folder.getRoot().toPath().resolve(name);
  }

  private RegionLog open(RegionLogs regions, String walRoot, int id, long version)
      throws IOException {
    Path file =
        Files.createDirectories(path(walRoot + "/root.db-" + id))
            .resolve("_" + version + "-0-1.wal");
    WalFixture.write(file, List.of(), 1, false, false);
    return regions.opened("root.db", id, version, 0, file, () -> false, () -> {}).log();
  }

  private RegionLogs recovered() throws IOException {
    RegionLogs regions = regions(Map.of(path("wal"), path("walfeed")));
    regions.recover();
    return regions;
  }

  @Test
  public void aDroppedRegionIsReadableUntilReleasedEvenAfterARestart() throws IOException {
    region.retain().write(row(0));
    region.record(LOAD);
    region.drop();
    assertNull(region.regions().tapOf(log()));
    assertEntries(rows(0, 1), retainedBy(log()));

    RegionLogs regions = recovered();
    RegionLog kept = regions.logs().get(0);
    assertTrue(kept.isRetired());
    assertEquals(log().tail().position(), kept.tail().position());
    assertEntries(rows(0, 1), retainedBy(kept));
    assertNotEquals(kept.name(), open(regions, "wal", LiveRegion.REGION, 1).name());
    regions.release(kept);
    assertEquals(1, regions.logs().size());
    assertFalse(Files.exists(retained("")));
  }

  @Test
  public void aFolderWhoseDeletionWasCutShortIsFinishedAndNotRead() throws IOException {
    region.retain().write(row(0));
    Path discarded = Files.move(retained(""), Path.of(retained("") + ".discarded"));
    assertEquals(List.of(), recovered().logs());
    assertFalse(Files.exists(discarded));
  }

  @Test
  public void aRegionThatLeftBeforeItWasRetainedLeavesNoFolder() throws IOException {
    region.drop();
    region.retain();
    assertFalse(log().isRetained());
    assertFalse(Files.exists(retained("")));
  }

  @Test
  public void aWalThatStartsAgainIsANewIncarnation() throws IOException {
    region.retain().write(row(0));
    region.crash();
    Files.delete(region.hostFile(0));
    RegionLogs regions = recovered();
    RegionLog fresh = open(regions, "wal", LiveRegion.REGION, 0);
    assertNotEquals(log().name(), fresh.name());
    assertTrue(regions.logs().get(0).isRetired());
    assertEntries(rows(0, 1), retainedBy(regions.logs().get(0)));
  }

  @Test
  public void aRegionThatTheHostDoesNotOpenIsRetired() throws IOException {
    region.retain().stop();
    RegionLogs regions = recovered();
    RegionLog other = open(regions, "wal", 2, 0);
    regions.retireUnopened();
    assertTrue(regions.logs().get(0).isRetired());
    assertFalse(other.isRetired());
  }

  @Test
  public void eachWalFolderLinksIntoItsOwnRoot() throws IOException {
    Map<Path, Path> roots =
        Map.of(path("a/./wal"), path("a/kept"), path("b/../b/wal"), path("b/kept"));
    RegionLogs regions = regions(roots);
    assertEquals(List.of(), regions.probeLinks());
    for (String disk : List.of("a", "b")) {
      RegionLog log = open(regions, disk + "/wal", disk.charAt(0), 0);
      log.retain(0);
      assertEquals(path(disk + "/kept"), log.range().directory().getParent());
      assertArrayEquals(
          new String[] {"root.db-" + (int) disk.charAt(0)}, path(disk + "/wal").toFile().list());
    }
    Files.createDirectory(path("a/kept/lost+found"));
    RegionLogs restarted = regions(roots);
    restarted.recover();
    assertEquals(2, restarted.logs().size());
  }

  @Test
  public void theProbeSaysWhyLinksCannotBeMade() throws IOException {
    String inside = regions(Map.of(path("wal"), path("wal/kept"))).probeLinks().get(0);
    assertTrue(inside, inside.contains("outside the WAL folder"));
    assertFalse(Files.exists(path("wal/kept")));
    Path file = Files.createFile(path("file"));
    String blocked = regions(Map.of(path("wal"), file)).probeLinks().get(0);
    assertTrue(blocked, blocked.contains("cannot make hard links") && blocked.contains("" + file));
  }

  @Test
  public void aFoldersNameGivesTheRegionBack() {
    RegionName name = new RegionName("root.`a-1`-2", 3, -1);
    assertEquals(name, RegionName.ofFolder(name.folder()));
    assertFalse(name.tableModel());
    assertTrue(new RegionName("rooted", 3, 1).tableModel());
  }
}
