package io.walfeed.boot;

import java.lang.instrument.Instrumentation;
import org.slf4j.LoggerFactory;

/**
 * The entry point of {@code -javaagent}. It alone is compiled for Java 8, because a JVM aborts if
 * it cannot load this class, and IoTDB runs on Java 8 and 11 too.
 */
public final class Premain {
  private static final int LEAST_JAVA = 17;

  private Premain() {}

  public static void premain(String arguments, Instrumentation instrumentation) {
    String java = System.getProperty("java.specification.version", "");
    try {
      if (isSupported(java)) {
        Class.forName("io.walfeed.host.Agent")
            .getMethod("premain", String.class, Instrumentation.class)
            .invoke(null, arguments, instrumentation);
      } else {
        stayOff("it needs Java " + LEAST_JAVA + " or later, and this is Java " + java);
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      stayOff(String.valueOf(e.getCause() == null ? e : e.getCause()));
    }
  }

  /** Java 8 calls itself 1.8. */
  static boolean isSupported(String java) {
    return !java.startsWith("1.") && Integer.parseInt(java) >= LEAST_JAVA;
  }

  private static void stayOff(String cause) {
    String line = "Walfeed is off, and this DataNode runs as stock: " + cause + ".";
    try {
      LoggerFactory.getLogger(Premain.class).error(line);
    } catch (LinkageError noLogger) {
      System.err.println(line);
    }
  }
}
