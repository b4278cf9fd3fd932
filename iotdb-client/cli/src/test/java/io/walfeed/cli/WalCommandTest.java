package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The files were written by IoTDB 2.0.1-beta's WAL writer and by the agent. The first is LZ4. */
public class WalCommandTest {
  private static final Path RETAINED = Path.of("src", "test", "resources", "retained");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();

  private int run(Object... arguments) {
    err.reset();
    return WalfeedCommand.run(
        Map.of(), out, err, Stream.of(arguments).map(Object::toString).toArray(String[]::new));
  }

  private List<String> lines() {
    return out.toString(UTF_8).replace(RETAINED + File.separator, "").lines().toList();
  }

  private List<JsonObject> objects() {
    return out.toString(UTF_8)
        .lines()
        .map(l -> JsonParser.parseString(l).getAsJsonObject())
        .toList();
  }

  @Test
  public void dumpListsEntriesAndEventsSafelyForATerminal() {
    assertEquals(ExitCode.OK, run("wal", "dump", RETAINED));
    assertEquals(
        List.of(
            "0.wal",
            "    OFFSET  KIND              BYTES  ABOUT",
            "         0  tablet            48054  root.db.d  rows 3000  time 5 to "
                + Long.MAX_VALUE,
            "     48054  separator            19",
            "     48073  event                    delete  root.db.d.s  time 3 to 9  arrived 2096-10-02T07:06:40Z",
            "sealed    0.wal  entries 2, rows 3000, 46.9 KiB",
            "1.wal",
            "    OFFSET  KIND              BYTES  ABOUT",
            "         0  row                  71  root.db.`\\u001b[2J`  rows 1  time 7  replicated",
            "open      1.wal  entries 1, rows 1, 71 B"),
        lines());
  }

  @Test
  public void dumpAsJsonKeepsLargeTimesExact() {
    assertEquals(ExitCode.OK, run("wal", "dump", "--json", RETAINED.resolve("0.wal")));
    assertEquals(
        List.of("entry", "entry", "event", "file"),
        objects().stream().map(line -> line.get("type").getAsString()).toList());
    assertEquals("\"" + Long.MAX_VALUE + "\"", objects().get(0).get("maxTime").toString());
    assertTrue(objects().get(1).get("maxTime").isJsonNull());
    assertEquals(3000, objects().get(3).get("rows").getAsInt());
  }

  @Test
  public void verifyFailsOnATruncatedAndAMissingFile() throws IOException {
    Path copy = folder.getRoot().toPath();
    byte[] content = Files.readAllBytes(RETAINED.resolve("0.wal"));
    Files.write(copy.resolve("0.wal"), Arrays.copyOf(content, content.length - 1));
    Files.write(copy.resolve("2.wal"), content);
    assertEquals(ExitCode.DATA_LOST, run("wal", "verify", "--json", copy));
    assertEquals(
        List.of("damaged", "missing", "sealed"),
        objects().stream().map(line -> line.get("state").getAsString()).toList());
    assertTrue(objects().get(0).get("problem").getAsString().contains("truncated"));
    assertTrue(err.toString(UTF_8), err.toString(UTF_8).contains("2 of 3 files"));
  }

  @Test
  public void findingNothingIsNoSuccess() {
    assertEquals(ExitCode.NOT_FOUND, run("wal", "verify", folder.getRoot()));
    assertTrue(err.toString(UTF_8), err.toString(UTF_8).contains("no .wal file"));
    assertEquals(ExitCode.NOT_FOUND, run("wal", "dump", new File(folder.getRoot(), "absent.wal")));
    assertTrue(err.toString(UTF_8), err.toString(UTF_8).contains("absent.wal"));
  }
}
