package io.walfeed.log;

import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.Test;

/**
 * What a scan finds of the origins that a tap was told, and what is left when their file suffers.
 */
public class OriginIndexTest extends RegionTestBase {
  private void accept(int node, long index) {
    byte[] row = row(index);
    region.accept(
        new WriteOrigin(node, index), node == WriteOrigin.LOCAL ? row : WalFixture.replicated(row));
  }

  /** Each span that may be of that node, as its first row, its rows, its origin and its indexes. */
  private List<String> spansOf(int node) {
    List<String> found = new ArrayList<>();
    OriginScan scan = new OriginScan(log(), LogPosition.ZERO);
    for (OriginSpan span = scan.next(node); span != null; span = scan.next(node)) {
      long first = span.from().offset() / ROW_BYTES;
      String rows = first + "+" + (span.to().offset() / ROW_BYTES - first);
      found.add(
          span.origin() == WriteOrigin.UNKNOWN ? rows + " unknown" : rows + " " + span.indexes());
    }
    return found;
  }

  private void writeThreeSpans() throws IOException {
    region.retain();
    accept(WriteOrigin.LOCAL, 1);
    accept(WriteOrigin.LOCAL, 2);
    accept(2, 7);
    accept(2, 9);
    region.write();
  }

  @Test
  public void aSpanEndsWhereTheOriginChangesOrAnIndexIsLeftOut() throws IOException {
    writeThreeSpans();
    region.crashAndRestart();
    assertEquals(List.of("0+2 [1..3)"), spansOf(WriteOrigin.LOCAL));
    assertEquals(List.of("2+1 [7..8)", "3+1 [9..10)"), spansOf(2));
    assertEquals(new WalRun(1, 1, 2, false), log().runs().get(1));
  }

  @Test
  public void theLastSavedSpanOfAFileIsFoundAfterARestart() throws IOException {
    writeThreeSpans();
    region.crashAndRestart();
    assertEquals(3L * ROW_BYTES, log().origins().lastSpanStart(0));
    assertEquals(0, log().origins().lastSpanStart(1));
  }

  @Test
  public void entriesWhoseSpanIsDamagedOrMissingMayBeOfAnyOrigin() throws IOException {
    writeThreeSpans();
    region.stop();
    byte[] bytes = Files.readAllBytes(retained("0.origins"));
    bytes[8 + 15] ^= 1;
    Files.write(retained("0.origins"), Arrays.copyOf(bytes, bytes.length - 1));
    region.restart();
    assertEquals(List.of("0+2 unknown", "3+1 unknown"), spansOf(WriteOrigin.LOCAL));
    assertEquals(List.of("0+2 unknown", "2+1 [7..8)", "3+1 unknown"), spansOf(2));
  }

  @Test
  public void spansOfEntriesThatAPowerCutHasTakenAreDropped() throws IOException {
    writeThreeSpans();
    long length = Files.size(retained("0.wal"));
    accept(2, 10);
    region.write();
    region.crash();
    try (FileChannel wal = FileChannel.open(retained("0.wal"), StandardOpenOption.WRITE)) {
      wal.truncate(length);
    }
    region.restart();
    assertEquals(List.of("2+1 [7..8)", "3+1 [9..10)"), spansOf(2));
  }

  @Test
  public void aLocalWriteThatIsTakenForACopyIsNotHiddenFromItsStream() throws IOException {
    region.retain().accept(new WriteOrigin(2, 1), row(1));
    region.write();
    accept(2, 2);
    region.write();
    assertEquals(List.of("0+2 unknown"), spansOf(WriteOrigin.LOCAL));
  }
}
