package io.walfeed.replay.verify;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TimeRange;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.Test;

public class SuspectsTest {
  private static final TableId TABLE = TableId.tree("root.p");
  private static final Suspects.Device DEVICE =
      new Suspects.Device(TABLE, DeviceKey.device("root.p.d"));

  private final Suspects suspects = new Suspects(10);

  private void write(long time) {
    Position at = Positions.startOf(new RegionStream(1, 1, 1));
    SourceRows rows = SourceRows.ofDevice(List.of(), DEVICE.key(), new long[] {time}, List.of());
    suspects.markUnapplied(new FeedItem.Write(new ChangeOrigin(at, at, 0), TABLE, rows));
  }

  private List<Long> compared() {
    return LongStream.range(-10, 20).filter(suspects.comparedTimes(DEVICE)).boxed().toList();
  }

  @Test
  public void aRangeIsLookedAtAgainOnlyIfItDifferedAndAChangeReachesFurtherBack() {
    LongStream.of(-1, 0, 1).forEach(index -> suspects.add(DEVICE, index));
    LongStream.of(-8, -5, 2, 11).forEach(this::write);
    assertEquals(List.of(-10L, -9L, 0L, 1L, 10L), compared());

    for (Suspects.Range range : suspects.openRanges(DEVICE)) {
      range.open = false;
      range.differs = range.index < 1;
    }
    LongStream.of(-7, 1, 10).forEach(this::write);
    assertEquals(List.of(0L), compared());
  }

  @Test
  public void theRangesAtTheEndsOfTimeDoNotOverflow() {
    assertEquals(
        TimeRange.ALL, suspects.times(Math.floorDiv(Long.MIN_VALUE, 10), Long.MAX_VALUE / 10));
    assertEquals(new TimeRange(-10, 9), suspects.times(-1, 0));
    assertEquals(
        new TimeRange(-1, 1),
        TimeRange.of(
            Instant.ofEpochSecond(-1, 998_500_000),
            Instant.ofEpochSecond(0, 1_000_001),
            TimeUnit.MILLISECONDS));
    assertEquals(TimeRange.ALL, TimeRange.of(Instant.MIN, Instant.MAX, TimeUnit.NANOSECONDS));
  }
}
