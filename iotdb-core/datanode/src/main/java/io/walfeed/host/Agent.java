package io.walfeed.host;

import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostClasses;
import io.walfeed.host.weave.HostProfile;
import io.walfeed.host.weave.UnsupportedHostException;
import io.walfeed.host.weave.Weaver;
import java.lang.instrument.Instrumentation;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import net.bytebuddy.dynamic.ClassFileLocator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Installs all hooks in IoTDB, or none. {@code io.walfeed.boot.Premain} calls it by name. */
public final class Agent {
  private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
  private static final AtomicBoolean LOADED = new AtomicBoolean();

  private Agent() {}

  public static void premain(String arguments, Instrumentation instrumentation) {
    if (LOADED.getAndSet(true)) {
      return;
    }
    try {
      HostClasses host =
          new HostClasses(ClassFileLocator.ForClassLoader.of(Agent.class.getClassLoader()));
      HostProfile found = HostProfile.of(host);
      Weaver weaver = HostCheck.weaverFor(host, found);
      RunningAgent.setProfile(found);
      instrumentation.addTransformer(weaver);
    } catch (RuntimeException | LinkageError e) {
      LOG.error(
          "Walfeed is off, and this DataNode runs as stock: {}. Walfeed {} does not fit IoTDB {}.",
          e instanceof UnsupportedHostException ? e.getMessage() : e.toString(),
          version(),
          hostRelease());
    }
  }

  static String hostRelease() {
    try {
      Class<?> any = Class.forName(HostCheck.VERSIONED_CLASS, false, Agent.class.getClassLoader());
      return Objects.requireNonNullElse(
          any.getPackage().getImplementationVersion(), HostCheck.UNKNOWN_RELEASE);
    } catch (ClassNotFoundException e) {
      return HostCheck.UNKNOWN_RELEASE;
    }
  }

  static String version() {
    return Objects.requireNonNullElse(Agent.class.getPackage().getImplementationVersion(), "dev");
  }
}
