package io.walfeed.kafka;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.source.ExactlyOnceSupport;
import org.apache.kafka.connect.source.SourceConnector;

/** Carries an incremental topic of IoTDB into Kafka. */
public final class WalfeedSourceConnector extends SourceConnector {
  static final String VERSION =
      Objects.requireNonNullElse(
          WalfeedSourceConnector.class.getPackage().getImplementationVersion(), "unknown");

  /** Well within the 90 s after which Connect gives up on a REST request. */
  private static final Duration VALIDATION_TIMEOUT = Duration.ofSeconds(15);

  private Map<String, String> properties = Map.of();

  @Override
  public String version() {
    return VERSION;
  }

  @Override
  public ConfigDef config() {
    return ConnectorSettings.definition();
  }

  /** Once the values are well formed, it also logs in and looks for the topic. */
  @Override
  public Config validate(Map<String, String> proposed) {
    Config result = super.validate(proposed);
    if (result.configValues().stream().allMatch(value -> value.errorMessages().isEmpty())) {
      ConnectorSettings settings = new ConnectorSettings(proposed);
      try (WalfeedAdmin admin =
          WalfeedAdmin.connect(settings.source().withTimeout(VALIDATION_TIMEOUT))) {
        admin.describe(settings.topic());
      } catch (ConfigException e) {
        reject(result, ConnectorSettings.TRUST_STORE, e);
      } catch (WalfeedException e) {
        reject(result, settingBehind(e), e);
      }
    }
    return result;
  }

  private static String settingBehind(WalfeedException e) {
    return switch (e.kind()) {
      case DENIED -> e.isLoginRefused() ? ConnectorSettings.USER_PASSWORD : ConnectorSettings.USER;
      case UNKNOWN_TOPIC, REFUSED -> ConnectorSettings.TOPIC;
      default -> ConnectorSettings.ADDRESSES;
    };
  }

  private static void reject(Config result, String setting, RuntimeException cause) {
    result.configValues().stream()
        .filter(value -> value.name().equals(setting))
        .forEach(value -> value.addErrorMessage(cause.getMessage()));
  }

  @Override
  public ExactlyOnceSupport exactlyOnceSupport(Map<String, String> proposed) {
    return ExactlyOnceSupport.SUPPORTED;
  }

  /** Refuses offsets that a task could not read. */
  @Override
  public boolean alterOffsets(
      Map<String, String> config, Map<Map<String, ?>, Map<String, ?>> offsets) {
    String topic = new ConnectorSettings(config).topic();
    offsets.forEach(
        (partition, offset) -> {
          if (offset != null) {
            Offset.parse(topic, partition, offset);
          }
        });
    return true;
  }

  @Override
  public void start(Map<String, String> config) {
    properties = config;
  }

  @Override
  public Class<? extends Task> taskClass() {
    return WalfeedSourceTask.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int maxTasks) {
    return IntStream.range(0, maxTasks)
        .mapToObj(task -> new TaskShare(task, maxTasks).addedTo(properties))
        .toList();
  }

  @Override
  public void stop() {
    // Only the tasks hold connections.
  }
}
