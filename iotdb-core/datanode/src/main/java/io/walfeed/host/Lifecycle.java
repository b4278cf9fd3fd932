package io.walfeed.host;

import io.walfeed.broker.Broker;
import io.walfeed.broker.DaemonThreads;
import io.walfeed.config.Settings;
import io.walfeed.io.Clocks;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Map;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.conf.CommonConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the broker with the DataNode. Advice is inlined, so what it calls is public. */
public final class Lifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);
  private static volatile @Nullable Broker broker;

  /** Work for the broker on one of the host's threads. */
  interface Call {
    void run(Broker broker) throws IOException, InterruptedException;
  }

  private Lifecycle() {}

  static @Nullable Broker broker() {
    return broker;
  }

  /** Nothing that goes wrong here reaches the host. */
  static void withBroker(String purpose, Call call) {
    Broker current = broker;
    try {
      if (current != null) {
        call.run(current);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.error("Walfeed: failed to {}", purpose, e);
    }
  }

  public static void create() {
    try {
      Broker created =
          new Broker(
              new IotdbHost(),
              readSettings(),
              Clocks.system(),
              new DaemonThreads(),
              Agent.version());
      Runtime.getRuntime().addShutdownHook(new Thread(created::stop, "walfeed-stop"));
      broker = created;
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.error("Walfeed is off, and this DataNode runs as stock: {}", e.toString(), e);
    }
  }

  private static Settings readSettings() throws IOException {
    URL url = IoTDBDescriptor.getPropsUrl(CommonConfig.SYSTEM_CONFIG_NAME);
    try (InputStream in = url == null ? InputStream.nullInputStream() : url.openStream()) {
      return Settings.parse(in.readAllBytes());
    } catch (FileNotFoundException absent) {
      return Settings.of(Map.of());
    }
  }

  public static void start() {
    withBroker("start", Broker::start);
    withBroker("start the metrics", running -> HostMetrics.start());
  }

  public static void beforeRemoval() {
    withBroker("wait for the groups", Broker::awaitDrained);
  }

  static final class BeforeWalRecovery {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      create();
    }
  }

  static final class AfterMetadata {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit() {
      start();
    }
  }

  static final class BeforeRemoval {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      beforeRemoval();
    }
  }
}
