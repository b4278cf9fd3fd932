package io.walfeed.wal;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.RegionLog;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.function.ThrowingRunnable;

/** What the tests of this package read and compare. */
public final class Entries {
  private Entries() {}

  public static byte[] row(long number) {
    return WalFixture.row("root.db.d", number, number);
  }

  public static List<byte[]> rows(long from, long until) {
    return LongStream.range(from, until).mapToObj(Entries::row).toList();
  }

  public static byte[] copy(WalEntry entry) {
    return Arrays.copyOfRange(entry.bytes(), entry.start(), entry.start() + entry.length());
  }

  public static List<byte[]> drain(ProgressWALIterator iterator) throws IOException {
    List<byte[]> entries = new ArrayList<>();
    while (iterator.hasNext()) {
      entries.add(copy(iterator.next()));
    }
    return entries;
  }

  public static List<byte[]> retainedBy(RegionLog log) throws IOException {
    try (ProgressWALIterator iterator =
        new ProgressWALIterator(
            log, log.cache(), log.beginning().file(), log.beginning().offset())) {
      return drain(iterator);
    }
  }

  public static void assertEntries(List<byte[]> expected, List<byte[]> actual) {
    assertEquals("entries", expected.size(), actual.size());
    for (int i = 0; i < expected.size(); i++) {
      assertEquals("entry " + i, ByteBuffer.wrap(expected.get(i)), ByteBuffer.wrap(actual.get(i)));
    }
  }

  public static void assertFails(ThrowingRunnable action, Object... mentioned) {
    String message = assertThrows(IOException.class, action).getMessage();
    for (Object part : mentioned) {
      assertTrue(message + " lacks " + part, message.contains(part.toString()));
    }
  }
}
