package io.walfeed.host.support;

import io.walfeed.broker.Broker;
import io.walfeed.host.weave.HostProfile;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How advice finds the agent. Advice is static code inside IoTDB's classes, so this is global. */
public final class RunningAgent {
  private static final Logger LOG = LoggerFactory.getLogger(RunningAgent.class);
  private static volatile @Nullable HostProfile profile;
  private static volatile @Nullable Broker broker;

  /** Work for the broker on one of IoTDB's threads. */
  public interface BrokerTask {
    void run(Broker broker) throws IOException, InterruptedException;
  }

  private RunningAgent() {}

  /** It is set before any advice is installed. */
  public static HostProfile profile() {
    return Objects.requireNonNull(profile);
  }

  public static void setProfile(HostProfile found) {
    profile = found;
  }

  /** Null until IoTDB starts its WAL, and for good if the broker could not be created. */
  public static @Nullable Broker broker() {
    return broker;
  }

  public static void setBroker(@Nullable Broker created) {
    broker = created;
  }

  /** Runs the task if there is a broker. A failure is logged, and never reaches IoTDB. */
  public static void withBroker(String purpose, BrokerTask task) {
    Broker current = broker;
    try {
      if (current != null) {
        task.run(current);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.error("Walfeed: failed to {}", purpose, e);
    }
  }
}
