package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** UTF-8 output that ends the command when a write fails. A plain PrintWriter would hide that. */
final class FailFastOutput extends OutputStream {
  /** The reader has gone, as {@code head} does. That is no error. */
  static final class ClosedPipe extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private static final int FILE_TYPE_MASK = 0xF000;
  private static final int FIFO = 0x1000;
  private static final int CHARACTER_DEVICE = 0x2000;

  private final OutputStream target;
  private final boolean pipe;

  private FailFastOutput(OutputStream target, boolean pipe) {
    this.target = target;
    this.pipe = pipe;
  }

  static PrintWriter standard() {
    return writer(
        new FailFastOutput(new FileOutputStream(FileDescriptor.out), standardIsPipe()), false);
  }

  static PrintWriter of(OutputStream target) {
    return writer(new FailFastOutput(target, false), false);
  }

  /** For standard error, where a failed write has nowhere to be reported. */
  static PrintWriter quiet(OutputStream target) {
    return writer(target, true);
  }

  private static PrintWriter writer(OutputStream target, boolean flushEachLine) {
    return new PrintWriter(target, flushEachLine, UTF_8);
  }

  /** The console, if both standard input and output are a terminal. */
  @SuppressWarnings("SystemConsoleNull")
  static @Nullable Console terminal() {
    Console console = System.console();
    try {
      // From Java 22 there may be a console without a terminal.
      boolean real =
          console != null && (Boolean) Console.class.getMethod("isTerminal").invoke(console);
      return real ? console : null;
    } catch (ReflectiveOperationException e) {
      return console;
    }
  }

  /** Java tells only of standard input and output, and a log may be redirected on its own. */
  static boolean errorIsTerminal() {
    int type = fileType("/dev/stderr");
    return terminal() != null && (type == CHARACTER_DEVICE || type == 0);
  }

  /** Whether standard output is a pipe, where any failed write means that the reader has gone. */
  private static boolean standardIsPipe() {
    return fileType("/dev/stdout") == FIFO;
  }

  /** 0 if it is not known. */
  private static int fileType(String file) {
    try {
      return (Integer) Files.getAttribute(Path.of(file), "unix:mode") & FILE_TYPE_MASK;
    } catch (IOException | UnsupportedOperationException | IllegalArgumentException e) {
      return 0;
    }
  }

  @Override
  public void write(int value) {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    try {
      target.write(bytes, offset, length);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  @Override
  public void flush() {
    try {
      target.flush();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private RuntimeException failure(IOException e) {
    // Java has no error code for a closed pipe. Where the file's kind is unknown, as on Windows,
    // only the text is left.

    if (pipe || String.valueOf(e.getMessage()).toLowerCase(Locale.ROOT).contains("pipe")) {
      return new ClosedPipe();
    }
    return new CommandFailure(ExitCode.FAILED, "cannot write the output: " + e.getMessage(), e);
  }
}
