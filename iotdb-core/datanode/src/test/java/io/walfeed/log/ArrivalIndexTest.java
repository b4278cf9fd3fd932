package io.walfeed.log;

import static io.walfeed.wal.Entries.assertFails;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import io.walfeed.log.ArrivalIndex.ArrivalMark;
import io.walfeed.wal.Damage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class ArrivalIndexTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private Path file() {
    return folder.getRoot().toPath().resolve("0.arrivals");
  }

  private void append(List<ArrivalMark> marks) throws IOException {
    ArrivalIndex.append(file(), marks);
  }

  @Test
  public void aMarkHoldsUntilTheNextInAnyOrderOfAsking() throws IOException {
    append(LongStream.rangeClosed(1, 1500).mapToObj(i -> new ArrivalMark(10 * i, 2 * i)).toList());
    ArrivalIndex index = new ArrivalIndex(file());
    long[] offsets =
        LongStream.concat(LongStream.range(0, 15_100), new Random(1).longs(300, 0, 15_100))
            .toArray();
    for (long offset : offsets) {
      assertEquals(2 * Math.min(1500, offset / 10), index.timeOf(offset));
    }
    assertEquals(new ArrivalMark(40, 8), index.firstAtOrAfter(7));
    assertEquals(new ArrivalMark(40, 8), index.firstAtOrAfter(8));
    assertNull(index.firstAtOrAfter(3001));
    assertEquals(new ArrivalMark(15_000, 3000), index.last());
  }

  @Test
  public void noFileOrZerosAreNoRecord() throws IOException {
    assertEquals(0, new ArrivalIndex(file()).timeOf(5));
    assertNull(new ArrivalIndex(file()).last());
    Files.write(file(), new byte[100]);
    assertEquals(0, new ArrivalIndex(file()).timeOf(5));
  }

  @Test
  public void aPartlyWrittenMarkDoesNotShiftTheNext() throws IOException {
    append(List.of(new ArrivalMark(0, 1), new ArrivalMark(10, 2)));
    Damage.truncate(file(), Files.size(file()) - 5);
    append(List.of(new ArrivalMark(20, 3)));
    assertEquals(new ArrivalMark(20, 3), new ArrivalIndex(file()).last());
  }

  @Test
  public void anotherVersionIsRefusedByName() throws IOException {
    append(List.of(new ArrivalMark(0, 1)));
    Damage.overwrite(file(), 7, 2);
    assertFails(() -> new ArrivalIndex(file()).timeOf(0), file());
  }
}
