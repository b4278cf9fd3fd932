package io.walfeed.host;

import io.walfeed.broker.Broker;
import io.walfeed.broker.DaemonScheduler;
import io.walfeed.config.Settings;
import io.walfeed.host.metrics.MetricsPublisher;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.io.Clocks;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Map;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.conf.CommonConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the broker with the DataNode. */
public final class LifecycleAdvice {
  private static final Logger LOG = LoggerFactory.getLogger(LifecycleAdvice.class);

  private LifecycleAdvice() {}

  public static void create() {
    try {
      Settings settings = readSettings();
      Broker created =
          new Broker(
              new IotdbHost(settings),
              settings,
              Clocks.system(),
              new DaemonScheduler(),
              Agent.version());
      Runtime.getRuntime().addShutdownHook(new Thread(created::stop, "walfeed-stop"));
      RunningAgent.setBroker(created);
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
    RunningAgent.withBroker("start", Broker::start);
    RunningAgent.withBroker("start the metrics", running -> MetricsPublisher.start());
  }

  public static void beforeRemoval() {
    RunningAgent.withBroker("wait for the groups", Broker::awaitDrained);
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
