package io.walfeed.cli.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.walfeed.cli.CommandFailure;
import io.walfeed.cli.SeekArguments;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Test;

public class ValuesTest {
  private static final String AWKWARD = "a\033[2J\n\t\u009B\u202E\uDB40\uDC41 é 😀 \\ \"";

  private static String json(TSDataType type, String text) {
    return Json.line(new FormattedValue(type, text).json());
  }

  private static String csv(String text) {
    return CsvPrinter.typed(FormattedValue.text(TSDataType.TEXT, text.getBytes(UTF_8)));
  }

  @Test
  public void aTerminalGetsNoControlCharacters() {
    assertEquals(
        "a\\u001b[2J\\n\\t\\u009b\\u202e\\udb40\\udc41 é 😀 \\ \"", Text.forTerminal(AWKWARD));
  }

  @Test
  public void jsonTextIsSafeAndRoundTrips() {
    String line = Json.line(new JsonPrimitive(AWKWARD));
    assertEquals(line, Text.forTerminal(line));
    assertEquals(AWKWARD, JsonParser.parseString(line).getAsString());
  }

  @Test
  public void jsonNumbersSurviveAReaderThatUsesDoubles() {
    assertEquals("9007199254740991", json(TSDataType.INT64, "9007199254740991"));
    assertEquals("\"9007199254740993\"", json(TSDataType.INT64, "9007199254740993"));
    assertEquals("\"-9223372036854775808\"", json(TSDataType.INT64, "" + Long.MIN_VALUE));
    assertEquals("\"NaN\"", json(TSDataType.DOUBLE, "NaN"));
    assertEquals("\"-Infinity\"", json(TSDataType.FLOAT, "-Infinity"));
    assertEquals("-0.0", json(TSDataType.DOUBLE, "-0.0"));
    assertEquals("0.1", json(TSDataType.FLOAT, "0.1"));
  }

  @Test
  public void whatIsNotTextOrNotADateIsStillExact() {
    assertEquals(
        new FormattedValue(TSDataType.BLOB, "0x41ff"),
        FormattedValue.text(TSDataType.TEXT, new byte[] {65, -1}));
    assertEquals("2023-02-31", FormattedValue.date(20230231).text());
    assertEquals("0000-00-00", FormattedValue.date(0).text());
  }

  @Test
  public void csvTextStaysTextInASpreadsheet() {
    assertEquals("TEXT,plain 1", csv("plain 1"));
    for (String text : List.of("=1+1", "+1", "-x", "@sum", " =1", "'a", "007", "1/2", "TRUE")) {
      assertEquals("TEXT,'" + text, csv(text));
    }
    assertEquals("TEXT,\"a,\"\"b\"\"\nc\"", csv("a,\"b\"\nc"));
    assertEquals("TEXT,\"a;=1\"", csv("a;=1"));
    assertEquals("BLOB,0x611b", csv("a\033"));
    assertEquals("DOUBLE,-1.5", CsvPrinter.typed(new FormattedValue(TSDataType.DOUBLE, "-1.5")));
  }

  @Test
  public void timesAreReadAsPeopleTypeThem() {
    Instant moment = Instant.parse("2026-02-28T22:00:00Z");
    Clock clock = Clock.fixed(moment.plusSeconds(86_400), ZoneOffset.ofHours(2));
    for (String text :
        List.of(
            "2026-02-28T22:00:00Z",
            "2026-02-28T23:00+01:00",
            "2026-03-01 00:00:00",
            "2026-03-01",
            "" + moment.toEpochMilli(),
            "1d",
            "24h",
            "-1440m")) {
      assertEquals(text, moment, SeekArguments.time("--from", text, clock));
    }
    for (String text : List.of("", "15", "1772316000", "2026-02-30", "yesterday")) {
      assertThrows(text, CommandFailure.class, () -> SeekArguments.time("--from", text, clock));
    }
  }
}
