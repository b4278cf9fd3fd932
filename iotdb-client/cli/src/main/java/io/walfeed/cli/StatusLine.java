package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import java.io.PrintWriter;
import java.time.Clock;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import picocli.CommandLine.Model.CommandSpec;

/**
 * What a long command says on standard error. A terminal gets one line of progress that is redrawn
 * below the messages. Anything else gets lines with the time before them.
 */
final class StatusLine implements AutoCloseable {
  private static final long TICK_MS = 250;
  private static final int DEFAULT_COLUMNS = 80;
  private static final String ERASE_LINE = "\r\u001b[K";
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT);

  private final PrintWriter err;
  private final Clock clock;
  private final int columns;
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private String drawn = "";
  private boolean closed;

  /** With no columns, it is not on a terminal. */
  StatusLine(PrintWriter err, int columns, Clock clock) {
    this.err = err;
    this.columns = columns;
    this.clock = clock;
  }

  static StatusLine of(CommandSpec command) {
    WalfeedCommand root = WalfeedCommand.of(command);
    boolean terminal =
        root.mayPrompt()
            && FailFastOutput.errorIsTerminal()
            && !"dumb".equals(root.environment().get("TERM"));
    String given = root.environment().getOrDefault("COLUMNS", "");
    int columns = given.matches("[1-9]\\d{1,3}") ? Integer.parseInt(given) : DEFAULT_COLUMNS;
    return new StatusLine(
        command.commandLine().getErr(), terminal ? columns : 0, Clock.systemDefaultZone());
  }

  boolean isTerminal() {
    return columns > 0;
  }

  /** Calls it with the monotonic time, a few times a second, until this is closed. */
  void every(LongConsumer tick) {
    timer.scheduleWithFixedDelay(
        () -> tick.accept(System.nanoTime()), 0, TICK_MS, TimeUnit.MILLISECONDS);
  }

  synchronized void log(String line) {
    String before = drawn.isEmpty() ? "" : ERASE_LINE;
    err.println(
        (isTerminal() ? before : TIME.format(OffsetDateTime.now(clock)) + " ")
            + Text.forTerminal(line));
    err.print(drawn);
    err.flush();
  }

  /** Prints a line of the command's result, which may go to the same terminal. */
  synchronized void print(PrintWriter out, String line) {
    draw("");
    out.println(Text.forTerminal(line));
    out.flush();
  }

  /**
   * Replaces a terminal's line of progress. It is cut, since a line that wraps cannot be erased.
   */
  synchronized void draw(String progress) {
    String safe = Text.forTerminal(progress);
    String line = safe.substring(0, Math.min(safe.length(), Math.max(0, columns - 1)));
    if (!closed && !line.equals(drawn)) {
      drawn = line;
      err.print(ERASE_LINE + line);
      err.flush();
    }
  }

  @Override
  public synchronized void close() {
    timer.shutdownNow();
    draw("");
    closed = true;
  }
}
