package io.walfeed.config;

import static io.walfeed.config.Setting.ACK_TIMEOUT_IN_MS;
import static io.walfeed.config.Setting.BATCH_MAX_SIZE_IN_BYTES;
import static io.walfeed.config.Setting.MEMORY_BUDGET_IN_BYTES;
import static io.walfeed.config.Setting.RETENTION_DIRS;
import static io.walfeed.config.Setting.WORKER_THREADS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.Quantity;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.Test;

public class SettingsTest {
  private static final String BUDGET = MEMORY_BUDGET_IN_BYTES.key();

  private static Settings parse(String text) throws IOException {
    return Settings.parse(text.getBytes(UTF_8));
  }

  @Test
  public void readsAFileHoweverItWasTypedOrSaved() throws IOException {
    for (String text :
        List.of(
            BUDGET + "=536870912",
            BUDGET + "=512MB\n",
            "# comment\r\ndn_rpc_port=6667\r\n" + BUDGET + "=512MB\r\n\r\n",
            "a=1\r" + BUDGET + "=512MB\r",
            "\uFEFF" + BUDGET + "=512MB",
            "a=1\n\uFEFF" + BUDGET + "=512MB",
            " \t" + BUDGET + "  =  512 mb \t\n",
            BUDGET + "\u00A0=\u00A0512\u00A0MB\u00A0",
            BUDGET + ": 512MiB",
            BUDGET + " 512m",
            BUDGET.toUpperCase(Locale.ROOT) + "=524288KB",
            BUDGET + "=1GB\n" + BUDGET + "=512MB")) {
      Settings settings = parse(text);
      assertEquals(text, List.of(), settings.problems());
      assertEquals(text, 512 << 20, settings.get(MEMORY_BUDGET_IN_BYTES, 0));
    }
  }

  @Test
  public void readsKeysInATurkishLocale() throws IOException {
    Locale before = Locale.getDefault();
    Locale.setDefault(Locale.forLanguageTag("tr"));
    try {
      assertEquals(512 << 20, parse(BUDGET + "=512MIB").get(MEMORY_BUDGET_IN_BYTES, 0));
    } finally {
      Locale.setDefault(before);
    }
  }

  @Test
  public void readsTimes() {
    Map.of(
            "250",
            250L,
            "250ms",
            250L,
            "30 S",
            30_000L,
            "5m",
            300_000L,
            "5min",
            300_000L,
            "2h",
            7_200_000L,
            "7d",
            604_800_000L)
        .forEach((text, ms) -> assertEquals(text, (long) ms, Quantity.MILLISECONDS.parse(text)));
  }

  @Test
  public void reportsABadValueByKeyAndValue() throws IOException {
    for (String value :
        List.of(
            "",
            "lots",
            "-1",
            "1.5GB",
            "1,000,000",
            "512MB # note",
            "\"512MB\"",
            "30s",
            "1e9",
            "1",
            "9999999TB",
            "99999999999999999999")) {
      List<String> problems = parse(BUDGET + "=" + value).problems();
      assertEquals(value, 1, problems.size());
      assertTrue(problems.get(0), problems.get(0).startsWith(BUDGET + " "));
      assertTrue(problems.get(0), problems.get(0).endsWith("'" + value + "'"));
    }
  }

  @Test
  public void reportsEveryProblemAndKeepsTheGoodValues() throws IOException {
    Settings settings =
        parse(
            """
            subscription_consensus_batch_max_size_in_bytes=auto
            subscription_consensus_batch_max_sise=1
            subscription_consensus_worker_threads=257
            subscription_consensus_ack_timeout_in_ms=5s
            subscription_prefetch_enabled=true
            """);
    assertEquals(
        List.of(
            "subscription_consensus_batch_max_sise is not a setting",
            BATCH_MAX_SIZE_IN_BYTES.key() + " must be a size such as 1048576 or 512MB, not 'auto'",
            WORKER_THREADS.key() + " must be at most 256, not '257'"),
        settings.problems());
    assertEquals(5000, settings.get(ACK_TIMEOUT_IN_MS));
    assertEquals(3, settings.get(WORKER_THREADS, 3));
  }

  @Test
  public void reportsAKeySetInTwoLetterCases() throws IOException {
    assertEquals(
        List.of(BUDGET + " is set twice, in different letter case"),
        parse(BUDGET.toUpperCase(Locale.ROOT) + "=auto\n" + BUDGET + "=1GB").problems());
  }

  @Test
  public void refusesAFileThatIsNoPropertiesFile() {
    IOException e = assertThrows(IOException.class, () -> parse("dn_wal_dirs=C:\\users\\wal"));
    assertTrue(e.getMessage(), e.getMessage().contains("backslash"));
  }

  @Test
  public void splitsFolders() throws IOException {
    assertEquals(
        List.of("/a b/ü", "/c"),
        parse(RETENTION_DIRS.key() + "=/a b/ü , /c,").list(RETENTION_DIRS));
    assertEquals(List.of(), parse(RETENTION_DIRS.key() + "=AUTO").list(RETENTION_DIRS));
  }
}
