package io.walfeed.log;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.CheckedFile;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Damage;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.Test;

public class RegionLogTest extends RegionTestBase {
  @Test
  public void keepsNothingUntilAskedAndNothingAfterRelease() throws IOException {
    region.write(row(0));
    region.roll();
    region.record(LOAD);
    assertFalse(Files.exists(retained("")));
    region.write(row(1));
    region.retain().write(row(2));
    assertEquals(LogPosition.at(1, ROW_BYTES), log().beginning());
    assertEntries(rows(2, 3), retainedBy(log()));

    log().followUntil(Long.MAX_VALUE);
    region.write(row(3));
    region.record(LOAD);
    log().release();
    region.roll();
    region.write(row(4));
    assertFalse(Files.exists(retained("")));
    assertEquals(List.of(), events());
    assertEquals(0, region.allowance().usedBytes());

    region.retain().write(row(5));
    assertEntries(rows(5, 6), retainedBy(log()));
  }

  @Test
  public void outlivesTheHostsFilesThroughRollsAndRestarts() throws IOException {
    region.retain().write(row(0));
    RegionName name = log().name();
    region.roll();
    region.write(row(1));
    region.crashAndRestart();
    region.crashAndRestart();
    region.writeInSegmentsOf(7, row(2));
    region.stop();
    region.restart();
    region.deleteOutdatedFiles();
    assertEntries(rows(0, 3), retainedBy(log()));
    assertEquals(name, log().name());
    assertEquals(List.of(), events());
  }

  @Test
  public void pendingHoldsTheBytesAndPositionsOfTheFileOnlyWhileFollowed() throws IOException {
    region.retain().write(row(0));
    log().followUntil(clock.millis() + 10);
    region.write(row(1), row(2));
    region.writeInSegmentsOf(10, row(3));
    clock.advance(10);
    region.write(row(4));
    PendingWindow.PendingBytes chunk = log().pending().find(0, 2L * ROW_BYTES);
    assertEquals(ROW_BYTES, chunk.offset());
    assertArrayEquals(WalFixture.concat(rows(1, 3)), chunk.bytes());
    for (long absent : new long[] {0, 3, 4}) {
      assertNull(log().pending().find(0, absent * ROW_BYTES));
    }
  }

  @Test
  public void tellsListenersOfEveryMoveOfTheTail() throws IOException {
    List<LogPosition> seen = new ArrayList<>();
    region.retain().log().addListener(() -> seen.add(log().tail().position()));
    region.write(row(0));
    region.record(LOAD);
    region.roll();
    assertEquals(
        List.of(
            LogPosition.at(0, ROW_BYTES), new LogPosition(0, ROW_BYTES, 1), LogPosition.at(1, 0)),
        seen);
    assertTrue(log().isEndOfSealedFile(0, ROW_BYTES));
    assertFalse(log().isEndOfSealedFile(0, 0));
    assertFalse(log().isEndOfSealedFile(1, 0));
  }

  @Test
  public void evictionTakesNothingFromAReaderAtTheEndOfWhatGoes() throws IOException {
    region.retain().write(row(0));
    region.record(LOAD);
    LogPosition end = log().tail().position();
    region.roll();
    region.roll();
    region.write(row(1));
    WalFile first = log().listFiles().find(0);
    evictThrough(1);
    log().evictThrough(first);
    for (int run = 0; run < 2; run++) {
      assertEquals(LogPosition.at(2, 0), log().beginning());
      assertTrue(log().range().isCompleteFrom(end));
      assertFalse(log().range().isCompleteFrom(LogPosition.at(0, ROW_BYTES)));
      assertEquals(List.of(), events());
      assertEntries(rows(1, 2), retainedBy(log()));
      region.crashAndRestart();
    }
    for (String gone : List.of("0.wal", "0.arrivals", "0.events", "1.wal")) {
      assertFalse(gone, Files.exists(retained(gone)));
    }
  }

  @Test
  public void anEvictionThatStopsHalfwayIsFinishedAtTheNextStart() throws IOException {
    for (int i = 0; i < 2; i++) {
      region.retain().write(row(i));
      region.roll();
    }
    region.write(row(2));
    Path obstacle = Files.createDirectories(retained("1.events").resolve("full"));
    assertThrows(IOException.class, () -> evictThrough(1));
    Files.delete(obstacle);
    region.crashAndRestart();
    assertEntries(rows(2, 3), retainedBy(log()));
    assertFalse(Files.exists(retained("1.wal")));
  }

  @Test
  public void evictsWhenTheManifestCannotBeWrittenAndWritesItLater() throws IOException {
    region.retain().write(row(0));
    region.roll();
    Path obstacle = Files.createDirectory(retained("region" + CheckedFile.TEMPORARY_SUFFIX));
    assertThrows(IOException.class, () -> evictThrough(0));
    assertFalse(Files.exists(retained("0.wal")));
    Files.delete(obstacle);
    log().flush();
    region.crashAndRestart();
    assertEquals(LogPosition.at(1, 0), log().beginning());
  }

  @Test
  public void aFailedLinkIsMadeLater() throws IOException {
    region.retain().write(row(0));
    Path obstacle = Files.createDirectories(retained("1.wal").resolve("full"));
    region.roll();
    region.write(row(1));
    Files.delete(obstacle);
    log().flush();
    region.roll();
    region.deleteOutdatedFiles();
    assertEntries(rows(0, 2), retainedBy(log()));
  }

  @Test
  public void aDamagedManifestKeepsTheFilesAndClaimsNoMore() throws IOException {
    region.retain().write(row(0));
    region.roll();
    region.write(row(1));
    evictThrough(0);
    Damage.truncate(retained("region"), 20);
    region.crashAndRestart();
    assertEntries(rows(1, 2), retainedBy(log()));
    assertFalse(log().range().isCompleteFrom(LogPosition.ZERO));
    assertFalse(log().range().isCompleteSince(1));
  }

  @Test
  public void picksUpWhatWasWrittenWithoutTheAgentAndSaysSo() throws IOException {
    region.retain().write(row(0));
    region.stop();
    region.runWithoutAgent(row(1));
    region.restart();
    region.write(row(2));
    assertEntries(rows(0, 3), retainedBy(log()));
    assertEquals(List.of(Event.Kind.UNOBSERVED), eventKinds());
    assertEquals(LogPosition.at(2, 0), events().get(0).position());
  }

  @Test
  public void namesAFileThatTheHostDeletedWhileTheAgentWasAway() throws IOException {
    region.retain().stop();
    region.runWithoutAgent(row(0));
    Files.delete(region.hostFile(1));
    region.restart();
    assertFails(() -> retainedBy(log()), retained("1.wal"), "is missing");
  }

  @Test
  public void aKillBetweenTheHostsRollAndOurLinkLeavesNoUnreadableFile() throws IOException {
    for (int size : new int[] {0, "V2-WAL".length()}) {
      region.retain().write(row(size == 0 ? 0 : 1));
      region.stop();
      region.runWithoutAgent();
      Path created = region.hostFile(log().tail().file() + 1);
      Damage.truncate(created, size);
      Damage.repairAsHost(created, 0);
      region.restart();
    }
    assertEntries(rows(0, 2), retainedBy(log()));
  }
}
