package io.walfeed.wal.format;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.wal.Inserts;
import io.walfeed.wal.OtherEntries;
import io.walfeed.wal.WalFixture;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALEntry;
import org.junit.Test;

public class EntryGrammarTest {
  private static final String DEVICE = "root.db.d";
  private static final int COLUMNS_AT = 19 + 4 + DEVICE.length();
  private static final int ROWS_AT = COLUMNS_AT + 4 + 12;

  private static List<byte[]> samples() {
    List<byte[]> samples = new ArrayList<>(OtherEntries.all());
    for (int seed = 0; seed < 60; seed++) {
      Inserts inserts = new Inserts(new Random(seed * 7919L), seed % 2 == 0);
      samples.add(inserts.next().entry());
      samples.add(inserts.next().entry());
    }
    return samples;
  }

  @Test
  public void findsTheEndOfEveryKindOfEntry() {
    List<byte[]> samples = samples();
    byte[] all = WalFixture.concat(samples);
    int at = 0;
    for (byte[] entry : samples) {
      assertEquals(entry.length, EntryGrammar.length(all, at, all.length));
      assertEquals(entry.length, EntryGrammar.length(all, at, at + entry.length));
      at += entry.length;
    }
  }

  @Test
  public void everyPrefixGivesATrueLowerBoundWithoutReadingFurther() {
    for (byte[] entry : samples()) {
      for (int limit = 0; limit < entry.length; limit++) {
        int bound = -EntryGrammar.length(Arrays.copyOf(entry, limit), 0, limit);
        if (bound <= limit || bound > entry.length) {
          throw new AssertionError(
              "type " + entry[0] + " of " + entry.length + " cut at " + limit + ": " + bound);
        }
      }
    }
  }

  @Test
  public void aFixedWidthTabletsLengthIsKnownFromItsHeader() {
    byte[] tablet = WalFixture.tablet(DEVICE, 0, 100_000);
    assertEquals(-tablet.length, EntryGrammar.length(tablet, 0, ROWS_AT + 4));
  }

  @Test
  public void theHostReadsOurOldSnapshotToItsEnd() throws IOException {
    ByteArrayInputStream bytes = new ByteArrayInputStream(OtherEntries.oldSnapshot());
    WALEntry.deserialize(new DataInputStream(bytes));
    assertEquals(0, bytes.available());
  }

  @Test
  public void refusesWhatCannotBeAnEntry() {
    for (int type : new int[] {0, 2, 7, 12, 0x82}) {
      assertRefused("entry type", new byte[] {(byte) type});
    }
    assertRefused("plan type", tablet().putShort(9, (short) 14).array());
    assertRefused("negative", tablet().putInt(19, -2).array());
    assertRefused("negative", tablet().putInt(COLUMNS_AT, -1).array());
    assertRefused("claims", tablet().putInt(COLUMNS_AT, Integer.MAX_VALUE).limit(COLUMNS_AT + 4));
    assertRefused("claims", tablet().putInt(ROWS_AT, Integer.MAX_VALUE).array());
    assertRefused("data type", tablet().put(COLUMNS_AT + 9, (byte) 6).array());
    assertRefused("flag", tablet().put(ROWS_AT + 4 + 16, (byte) 2).array());
  }

  @Test
  public void refusesAPredicateThatWouldExhaustTheStack() {
    IDPredicate predicate = new IDPredicate.NOP();
    for (int depth = 0; depth < 600; depth++) {
      predicate = new IDPredicate.And(predicate);
    }
    assertRefused("nested", OtherEntries.tableDelete(predicate));
  }

  private static ByteBuffer tablet() {
    return ByteBuffer.wrap(WalFixture.tablet(DEVICE, 0, 2));
  }

  private static void assertRefused(String why, byte[] entry) {
    assertRefused(why, ByteBuffer.wrap(entry));
  }

  private static void assertRefused(String why, ByteBuffer entry) {
    String message =
        assertThrows(
                MalformedEntryException.class,
                () -> EntryGrammar.length(entry.array(), 0, entry.limit()))
            .getMessage();
    assertTrue(message, message.contains(why));
  }
}
