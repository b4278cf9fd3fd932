package io.walfeed.it.conformance;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the clients of every {@link ClientRelease} have warned of. A heartbeat or an endpoint sync
 * that fails shows nowhere else, because the client reconnects.
 */
final class ClientWarnings extends Handler {
  /** Held here, because the JDK forgets the settings of a logger that nobody holds. */
  private static final Logger CLIENTS = Logger.getLogger("org.apache");

  private static final List<String> WARNINGS = new CopyOnWriteArrayList<>();

  private ClientWarnings() {}

  static synchronized void install() {
    if (CLIENTS.getHandlers().length == 0) {
      CLIENTS.setLevel(Level.WARNING);
      CLIENTS.setUseParentHandlers(false);
      CLIENTS.addHandler(new ClientWarnings());
    }
  }

  static List<String> mentioning(String text) {
    return WARNINGS.stream().filter(warning -> warning.contains(text)).toList();
  }

  @Override
  public void publish(LogRecord record) {
    Throwable cause = record.getThrown();
    String warning = record.getMessage() + (cause == null ? "" : ": " + cause);
    WARNINGS.add(warning);
    LoggerFactory.getLogger(record.getLoggerName()).warn(warning);
  }

  @Override
  public void flush() {}

  @Override
  public void close() {}
}
