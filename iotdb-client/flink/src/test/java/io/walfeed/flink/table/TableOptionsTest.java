package io.walfeed.flink.table;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.flink.WalfeedSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.junit.Test;

public class TableOptionsTest {
  private static Configuration options(String key, String value) {
    Map<String, String> all =
        new HashMap<>(
            Map.of(
                "source", "127.0.0.1", "user", "u", "password", "p", "topic", "t", "group", "g"));
    all.put(key, value);
    return Configuration.fromMap(all);
  }

  private static void assertRefused(String key, String value, String reason) {
    assertRefused(options(key, value), reason);
  }

  private static void assertRefused(Configuration options, String reason) {
    WalfeedSource.Builder<String> builder = WalfeedSource.builder(Types.STRING, (c, out) -> {});
    String message =
        assertThrows(ValidationException.class, () -> TableOptions.build(builder, options))
            .getMessage();
    assertTrue(message, message.contains(reason));
  }

  @Test
  public void badOptionsAreRefusedBeforeTheJobStarts() {
    assertRefused("source", "127.0.0.1:port", "127.0.0.1:port");
    assertRefused("group", " ", "the group is not set");
    assertRefused("scan.startup.mode", "time", "need each other");
    assertRefused("scan.startup.time", "2026-01-31T08:00:00Z", "need each other");
    assertRefused(
        options("scan.startup.mode", "time").set(TableOptions.STARTUP_TIME, "yesterday"),
        "must be like 2026-01-31T08:00:00Z");
    assertRefused("scan.discovery-interval", "0s", "at least 1 ms");
    assertRefused("map-address", "a=b,c", "separated by commas: 'c' is not FROM=TO");
    assertRefused("map-address", "a=b,a=c", "a is mapped twice");
    assertRefused("trust-store-password", "secret", "needs 'trust-store'");
  }

  @Test
  public void theTrustStoreIsReadOnlyWhereTheJobRuns() {
    Configuration options = options("trust-store", "no-such-store.pem");
    TableOptions.build(WalfeedSource.builder(Types.STRING, (change, out) -> {}), options);
    String message =
        assertThrows(IllegalArgumentException.class, () -> TableOptions.source(options))
            .getMessage();
    assertTrue(message, message.contains("no-such-store.pem"));
  }

  @Test
  public void theManualNamesEveryOptionAndMetadataColumn() throws IOException {
    String page = Files.readString(Path.of("../../docs/flink.md"));
    Stream<String> options =
        Stream.concat(TableOptions.REQUIRED.stream(), TableOptions.OPTIONAL.stream())
            .map(ConfigOption::key);
    assertEquals(
        List.of(),
        Stream.concat(options, Stream.of(Metadata.values()).map(Metadata::key))
            .filter(key -> !page.contains("`" + key + "`") && !page.contains("`" + key + " "))
            .toList());
  }
}
