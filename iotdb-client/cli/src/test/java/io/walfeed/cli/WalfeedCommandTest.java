package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Map;
import org.junit.Test;

public class WalfeedCommandTest {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();

  private void assertFails(int code, String message, String arguments) {
    err.reset();
    assertEquals(code, WalfeedCommand.run(Map.of(), out, err, arguments.split(" ")));
    String line = err.toString(UTF_8);
    assertTrue(line, line.startsWith("walfeed: ") && line.contains(message));
    assertEquals(line, 1, line.lines().count());
    assertEquals(0, out.size());
  }

  private static OutputStream failingWith(String message) {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        throw new IOException(message);
      }
    };
  }

  @Test
  public void mistakesAreOneLineAndCostNoConnection() throws IOException {
    // Bound and not listening: the port is ours, and refuses.
    try (Socket reserved = new Socket()) {
      reserved.bind(new InetSocketAddress("127.0.0.1", 0));
      String source = " --source 127.0.0.1:" + reserved.getLocalPort();
      assertFails(ExitCode.USAGE, "did you mean status?", "statsu");
      assertFails(ExitCode.USAGE, "--topic", "tail" + source);
      assertFails(ExitCode.USAGE, "--format", "tail --topic t --format xml" + source);
      assertFails(ExitCode.USAGE, "'soon' is not beginning", "tail --topic t --from soon" + source);
      assertFails(
          ExitCode.USAGE, "damaged", "group reset --topic t --group g --to w1AAAA" + source);
      String replay =
          " --topic t --target postgresql://127.0.0.1:" + reserved.getLocalPort() + "/d" + source;
      assertFails(
          ExitCode.USAGE, "--batch-bytes must be a size", "replay --batch-bytes lots" + replay);
      assertFails(ExitCode.USAGE, "--range takes a length", "verify --range 60" + replay);
      assertFails(ExitCode.USAGE, "is not an address", "status --source a:b");
      assertFails(ExitCode.UNAVAILABLE, "cannot reach 127.0.0.1:", "status" + source);
    }
  }

  @Test
  public void aCommandThatNeedsASubcommandShowsItsUsage() {
    for (String[] words : new String[][] {{}, {"group"}, {"wal"}}) {
      err.reset();
      assertEquals(ExitCode.USAGE, WalfeedCommand.run(Map.of(), out, err, words));
      String usage = err.toString(UTF_8);
      assertTrue(usage, usage.startsWith("Usage: walfeed " + String.join(" ", words)));
    }
  }

  @Test
  public void theVersionComesFromTheBuild() {
    assertEquals(ExitCode.OK, WalfeedCommand.run(Map.of(), out, err, "--version"));
    assertTrue(out.toString(UTF_8).matches("walfeed \\d+\\.\\d+\\.\\d+\\S*\\R"));
  }

  @Test
  public void aClosedPipeIsQuietAndAFullDiskIsNot() {
    assertEquals(
        ExitCode.OK, WalfeedCommand.run(Map.of(), failingWith("Broken pipe"), err, "--help"));
    assertEquals(0, err.size());
    assertEquals(
        ExitCode.FAILED, WalfeedCommand.run(Map.of(), failingWith("No space"), err, "--help"));
    assertEquals("walfeed: cannot write the output: No space", err.toString(UTF_8).strip());
  }
}
