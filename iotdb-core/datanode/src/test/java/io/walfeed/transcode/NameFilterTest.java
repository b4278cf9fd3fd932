package io.walfeed.transcode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import io.walfeed.filter.Match;
import io.walfeed.io.BufferPool;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalFixture;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Test;

public class NameFilterTest {
  private final InvertibleFilter filter = new InvertibleFilter();

  @Test
  public void theFirstAnswerAboutEachDeviceAndEachOfItsColumnsIsKept() {
    List<byte[]> entries = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      entries.add(WalFixture.row("root.db.d" + i, i, i));
    }
    BatchWriter writer = new ChangeBatchWriter(filter, Batches.ROOMY, new BufferPool(0));
    EncodedBatch first = Batches.write(writer, entries).get(0);
    // Of d1, d11 ... d191, the column is selected where the name's length is odd.
    assertEquals(160 + 9, first.items());

    filter.inverted = true;
    assertEquals(Batches.buffer(first), Batches.buffer(Batches.write(writer, entries).get(0)));
  }

  @Test
  public void aRejectedEntrysBodyIsNotRead() {
    byte[] nameOnly = Arrays.copyOf(WalFixture.tablet("root.db.d0", 0, 10), 19 + 4 + 10);
    BatchWriter writer = new ChangeBatchWriter(filter, Batches.ROOMY, new BufferPool(0));
    assertEquals(List.of(), Batches.write(writer, List.of(nameOnly)));
  }

  @Test
  public void aFullCacheKeepsItsNamesAndAsksAboutTheOthers() {
    NameFilter names = new NameFilter(filter);
    int devices = NameFilter.MAX_NAMES + 1000;
    assertEquals(0, outdatedAnswers(names, 0, devices));
    filter.inverted = true;
    assertEquals(NameFilter.MAX_NAMES, outdatedAnswers(names, 0, devices));

    // In time, names that are no longer written make way for those that are.
    for (int round = 0; round < 20; round++) {
      assertEquals(0, outdatedAnswers(names, devices, devices + 30_000));
    }
    filter.inverted = false;
    assertEquals(30_000, outdatedAnswers(names, devices, devices + 30_000));
  }

  /** For how many of those devices the cache differs from what the topic says now. */
  private long outdatedAnswers(NameFilter names, int from, int to) {
    return IntStream.range(from, to)
        .filter(
            i -> {
              byte[] name = ("root.db.d" + i).getBytes(UTF_8);
              byte[] stored =
                  ByteBuffer.allocate(4 + name.length).putInt(name.length).put(name).array();
              return names.selectsTarget(stored, 0) != ((i % 10 != 0) ^ filter.inverted);
            })
        .count();
  }

  /** A real topic never changes its answers. This one can, which shows which were cached. */
  private static final class InvertibleFilter implements RowFilter {
    private final TestFilter answers = new TestFilter(false, 0, 0, true);
    boolean inverted;

    @Override
    public boolean tableModel() {
      return false;
    }

    @Override
    public long startTime() {
      return Long.MIN_VALUE;
    }

    @Override
    public long endTime() {
      return Long.MAX_VALUE;
    }

    @Override
    public boolean selectsEveryTarget() {
      return false;
    }

    @Override
    public Match match(String target) {
      Match match = answers.match(target);
      return !inverted ? match : match == Match.NONE ? Match.ALL : Match.NONE;
    }

    @Override
    public boolean selectsColumn(String device, String measurement, byte type, byte category) {
      return answers.selectsColumn(device, measurement) ^ inverted;
    }
  }
}
