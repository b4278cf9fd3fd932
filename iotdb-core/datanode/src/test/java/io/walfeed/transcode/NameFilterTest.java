package io.walfeed.transcode;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.endpoint.official.MessageOutput;
import io.walfeed.io.BufferPool;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalFixture;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.Test;

public class NameFilterTest {
  private final CountingFilter filter = new CountingFilter();

  @Test
  public void theTopicIsAskedOnceAboutEachDeviceAndEachOfItsColumns() {
    List<byte[]> entries = new ArrayList<>();
    for (int i = 0; i < 600; i++) {
      entries.add(WalFixture.row("root.db.d" + i % 200, i, i));
    }
    BatchWriter writer = new ChangeBatchWriter(filter, Batches.ROOMY, new BufferPool(0));
    // Of d1, d11 ... d191, the column is selected where the name's length is odd.
    assertEquals(3 * (160 + 9), Batches.write(writer, entries).get(0).items());
    assertEquals(200 + 20, filter.questions);
  }

  @Test
  public void aRejectedEntrysBodyIsNotRead() {
    byte[] nameOnly = Arrays.copyOf(WalFixture.tablet("root.db.d0", 0, 10), 19 + 4 + 10);
    BatchWriter writer = new ChangeBatchWriter(filter, Batches.ROOMY, new BufferPool(0));
    assertEquals(List.of(), Batches.write(writer, List.of(nameOnly)));
  }

  @Test
  public void withTooManyNamesItStaysRightAndStillAnswersMost() {
    NameFilter names = new NameFilter(filter);
    int devices = NameFilter.MAX_NAMES + 1000;
    ask(names, 0, devices);
    ask(names, 0, devices);
    assertEquals(devices + 1000, filter.questions);

    // In time, names that are no longer written make way for those that are.
    for (int round = 0; round < 20; round++) {
      filter.questions = 0;
      ask(names, devices, devices + 30_000);
    }
    assertTrue(filter.questions < 30_000);
  }

  private static void ask(NameFilter names, int from, int to) {
    for (int i = from; i < to; i++) {
      byte[] name = new MessageOutput().putString("root.db.d" + i).finish().array();
      assertEquals(i % 10 != 0, names.selectsTarget(name, 0));
    }
  }

  private static final class CountingFilter implements RowFilter {
    private final TestFilter answers = new TestFilter(false, 0, 0, true);
    int questions;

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
      questions++;
      return answers.match(target);
    }

    @Override
    public boolean selectsColumn(String device, String measurement) {
      questions++;
      return answers.selectsColumn(device, measurement);
    }
  }
}
