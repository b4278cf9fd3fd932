package io.walfeed.flink;

import static io.walfeed.flink.Fixtures.at;
import static io.walfeed.flink.Fixtures.settings;
import static io.walfeed.flink.Fixtures.stream;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.RegionStream;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.apache.flink.util.FlinkRuntimeException;
import org.junit.Test;

/** Savepoints hold these bytes, so every later release must read them. */
public class CheckpointFormatTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final RegionStream LEADER = stream(1, 5);
  private static final WalfeedSplit SPLIT =
      new WalfeedSplit(
          List.of(
              Cursor.fromGroupStart(stream(2, 5)),
              new Cursor(LEADER, at(LEADER, 10), at(LEADER, 20))));
  private static final EnumeratorState STATE =
      new EnumeratorState("plant", "g", true, true, List.of(5, 3), List.of(15), List.of(SPLIT));

  private static final String SPLIT_BYTES =
      "00000002"
          + ("00000001" + "00000005" + "0000000000000007")
          + (text("w1AQUAAAAAAAAABwEKAH4vwJM") + text("w1AQUAAAAAAAAABwEUALUxo5g"))
          + ("00000002" + "00000005" + "0000000000000007" + "0000" + "0000");
  private static final String STATE_BYTES =
      (text("plant") + text("g") + "01" + "01")
          + ("00000002" + "00000005" + "00000003")
          + ("00000001" + "0000000f")
          + ("00000001" + SPLIT_BYTES);

  private static String text(String ascii) {
    return HEX.toHexDigits((short) ascii.length()) + HEX.formatHex(ascii.getBytes(US_ASCII));
  }

  private static <T> void assertPinned(CheckpointFormat<T> format, T value, String bytes)
      throws IOException {
    assertEquals(1, format.getVersion());
    assertEquals(bytes, HEX.formatHex(format.serialize(value)));
    assertEquals(value, format.deserialize(1, HEX.parseHex(bytes)));
  }

  @Test
  public void version1HasTheseBytes() throws IOException {
    assertPinned(CheckpointFormat.SPLIT, SPLIT, SPLIT_BYTES);
    assertPinned(CheckpointFormat.ENUMERATOR, STATE, STATE_BYTES);
  }

  @Test
  public void aLaterVersionAndDamageAreRefused() {
    byte[] bytes = HEX.parseHex(STATE_BYTES);
    String later =
        assertThrows(IOException.class, () -> CheckpointFormat.ENUMERATOR.deserialize(2, bytes))
            .getMessage();
    assertTrue(later, later.contains("version 2"));
    for (int length = 0; length < bytes.length; length++) {
      byte[] cut = Arrays.copyOf(bytes, length);
      assertThrows(IOException.class, () -> CheckpointFormat.ENUMERATOR.deserialize(1, cut));
    }
  }

  @Test
  public void aCheckpointOfAnotherGroupOrBoundednessIsRefused() {
    STATE.checkFits(settings("g", true));
    assertThrows(FlinkRuntimeException.class, () -> STATE.checkFits(settings("g", false)));
    assertEquals(
        "the checkpoint is of a bounded source with topic plant and group g, but the job has a"
            + " bounded source with topic plant and group h; undo that change, or start without it",
        assertThrows(FlinkRuntimeException.class, () -> STATE.checkFits(settings("h", true)))
            .getMessage());
  }
}
