package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.cli.output.ChangePrinter;
import io.walfeed.client.Change;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a shell command for each batch, with the batch on its standard input. */
final class ExecSink implements BatchSink {
  private final String command;
  private final Function<PrintWriter, ChangePrinter> format;

  ExecSink(String command, Function<PrintWriter, ChangePrinter> format) {
    this.command = command;
    this.format = format;
  }

  @Override
  public void accept(List<Change> changes) {
    Process process = start();
    try {
      // This writer hides a closed pipe, which is right: only the exit code counts.
      PrintWriter input = new PrintWriter(process.getOutputStream(), false, UTF_8);
      BatchSink.printingTo(input, format).accept(changes);
      input.close();
      int code = process.waitFor();
      if (code != 0) {
        throw failure("exited with " + code, null);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw failure("was interrupted", e);
    } finally {
      // It must not take the end of a batch that was cut short for the end of a whole one.
      if (process.isAlive()) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
    }
  }

  private Process start() {
    boolean windows = System.getProperty("os.name").startsWith("Windows");
    ProcessBuilder builder =
        new ProcessBuilder(windows ? List.of("cmd", "/c", command) : List.of("sh", "-c", command))
            .redirectOutput(ProcessBuilder.Redirect.INHERIT)
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().keySet().removeAll(SourceOptions.SECRET_VARIABLES);
    try {
      return builder.start();
    } catch (IOException e) {
      throw failure("could not be started (" + e.getMessage() + ")", e);
    }
  }

  private static CommandFailure failure(String what, @Nullable Exception cause) {
    return new CommandFailure(
        ExitCode.FAILED,
        "the command of --exec "
            + what
            + "; its batch is not committed, and the next run starts with it",
        cause);
  }
}
