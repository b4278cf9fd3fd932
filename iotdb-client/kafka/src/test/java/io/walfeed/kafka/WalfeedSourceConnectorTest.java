package io.walfeed.kafka;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.errors.ConnectException;
import org.junit.Test;

public class WalfeedSourceConnectorTest {
  static final Map<String, String> CONFIG =
      Map.of(
          "name",
          "c",
          "iotdb.addresses",
          "127.0.0.1:1",
          "iotdb.password",
          "secret",
          "iotdb.topic",
          "plant");

  private final WalfeedSourceConnector connector = new WalfeedSourceConnector();

  private void assertRejected(String key, String value, String cause) {
    Map<String, String> config = new HashMap<>(CONFIG);
    config.put(key, value);
    List<ConfigValue> rejected =
        connector.validate(config).configValues().stream()
            .filter(one -> !one.errorMessages().isEmpty())
            .toList();
    assertEquals(List.of(key), rejected.stream().map(ConfigValue::name).toList());
    String message = rejected.get(0).errorMessages().toString();
    assertTrue(message, message.contains(cause));
  }

  @Test
  public void aBadValueIsRejectedAtItsKeyBeforeAnyConnection() {
    assertRejected("iotdb.addresses", "host:port", "host:port");
    assertRejected("iotdb.topic", "", "non-empty");
    assertRejected("iotdb.address.map", "a:1", "is not FROM=TO");
    assertRejected("iotdb.address.map", "a:1=b,a:1=c", "mapped twice");
    assertRejected("iotdb.trust.store", "target/absent.pem", "absent.pem");
    assertRejected("kafka.topic", "{table}", "use {topic}, {database}, {target}");
    assertRejected("kafka.topic", "a b", "ASCII letters");
    assertRejected("kafka.events.topic", "{target}", "{target} is unknown here");
    assertRejected("record.format", "avro", "struct, flat");
    assertRejected("batch.records", "0", "at least 1");
  }

  @Test
  public void passwordsAreTypedAsSuch() {
    for (String key : Set.of("iotdb.password", "iotdb.trust.store.password")) {
      assertEquals(ConfigDef.Type.PASSWORD, connector.config().configKeys().get(key).type);
    }
  }

  @Test
  public void theManualHasEverySetting() throws IOException {
    String page = Files.readString(Path.of("../../docs/kafka.md"));
    assertEquals(
        List.of(),
        connector.config().names().stream()
            .filter(key -> !page.contains("`" + key + "`"))
            .toList());
  }

  @Test
  public void eachRegionHasOneTaskAndRegionsWithOnlyOddIdsAreSpread() {
    connector.start(CONFIG);
    List<TaskShare> shares = connector.taskConfigs(4).stream().map(TaskShare::of).toList();
    int[] regions = new int[4];
    for (int region = 1; region < 64; region += 2) {
      RegionStream stream = new RegionStream(1, region, 7);
      List<TaskShare> owners = shares.stream().filter(share -> share.has(stream)).toList();
      assertEquals(1, owners.size());
      assertTrue(owners.get(0).has(new RegionStream(2, region, 9)));
      regions[owners.get(0).task()]++;
    }
    assertTrue(IntStream.of(regions).allMatch(count -> count >= 6));
  }

  private boolean alter(String stream, Map<String, ?> offset) {
    return connector.alterOffsets(CONFIG, Map.of(Map.of("stream", stream), offset));
  }

  private void assertRefused(String stream, Map<String, ?> offset, String cause) {
    String message = assertThrows(ConnectException.class, () -> alter(stream, offset)).getMessage();
    assertTrue(message, message.contains(cause));
  }

  @Test
  public void onlyOffsetsThatATaskCanReadMayBeSet() {
    String position = Position.of(new RegionStream(1, 5, 7), 2, 3, 0).toString();
    assertTrue(alter("plant/5/1/7", Map.of("version", 1, "position", position, "row", 4)));
    assertRefused("plant/5/1/7", Map.of("version", 2, "position", position), "only version 1");
    assertRefused("plant/5/1/7", Map.of("version", 1, "position", position + "A"), "damaged");
    assertRefused("plant/5/1/7", Map.of("version", 1, "position", position, "row", "4"), "whole");
    assertRefused("plant/6/1/7", Map.of("version", 1, "position", position), "belongs to");
  }
}
