package io.walfeed.cli;

/** Sends the libraries' warnings to standard error, one line each. */
final class Logging {
  private Logging() {}

  static void configure(boolean debug) {
    setDefault("defaultLogLevel", debug ? "debug" : "error");
    setDefault("log.io.walfeed", debug ? "debug" : "info");
    setDefault("showThreadName", String.valueOf(debug));
    setDefault("showLogName", String.valueOf(debug));
  }

  private static void setDefault(String key, String value) {
    System.getProperties().putIfAbsent("org.slf4j.simpleLogger." + key, value);
  }
}
