package io.walfeed.host;

import java.lang.instrument.Instrumentation;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hooks the host wholly, or not at all. {@code io.walfeed.boot.Premain} calls it by name. */
public final class Agent {
  static final String SUPPORTED_RELEASE = "2.0.1-beta";
  private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
  private static final AtomicBoolean LOADED = new AtomicBoolean();

  private Agent() {}

  public static void premain(String arguments, Instrumentation instrumentation) {
    if (LOADED.getAndSet(true)) {
      return;
    }
    try {
      ClassLoader loader = Agent.class.getClassLoader();
      requireSupportedRelease(loader);
      instrumentation.addTransformer(Weaver.prepare(Hooks.ALL, Hooks.FIELDS_READ, loader));
    } catch (Exception | LinkageError e) {
      LOG.error(
          "Walfeed is off, and this DataNode runs as stock: {}. Walfeed {} supports IoTDB {}.",
          e instanceof IllegalStateException ? e.getMessage() : e.toString(),
          version(),
          SUPPORTED_RELEASE);
    }
  }

  private static void requireSupportedRelease(ClassLoader loader) throws ClassNotFoundException {
    Class<?> any = Class.forName("org.apache.iotdb.commons.conf.IoTDBConstant", false, loader);
    String release = any.getPackage().getImplementationVersion();
    if (release != null && !release.equals(SUPPORTED_RELEASE)) {
      throw new IllegalStateException("this is IoTDB " + release);
    }
  }

  static String version() {
    return Objects.requireNonNullElse(Agent.class.getPackage().getImplementationVersion(), "dev");
  }
}
