package io.walfeed.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.connect.PluginArchive;
import io.walfeed.sandbox.Checkout;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.Test;

public class ArchiveIT {
  @Test
  public void theNoticesNameExactlyTheThirdPartyJars() throws Exception {
    Path file = PluginArchive.file();
    try (ZipFile zip = new ZipFile(file.toFile())) {
      String name = file.getFileName().toString().replace(".zip", "/THIRD-PARTY-NOTICES.txt");
      String notices = new String(zip.getInputStream(zip.getEntry(name)).readAllBytes(), UTF_8);
      List<String> named =
          Pattern.compile("\\[(.*?)]")
              .matcher(notices)
              .results()
              .flatMap(found -> Stream.of(found.group(1).split(", ")))
              .sorted()
              .toList();
      List<String> jars =
          zip.stream()
              .filter(entry -> entry.getName().endsWith(".jar"))
              .map(entry -> entry.getName().replaceAll(".*/|-\\d.*", ""))
              .filter(jar -> !jar.startsWith("walfeed-"))
              .sorted()
              .toList();
      assertEquals(jars, named);
    }
  }

  @Test
  public void theDemoEndsEqualToSelect() throws Exception {
    assumeTrue(SharedIotdb.SLOW_TESTS);
    Process demo =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-cp",
                System.getProperty("java.class.path"),
                "io.walfeed.demo.KafkaDemo")
            .redirectErrorStream(true)
            .start();
    String output = new String(demo.getInputStream().readAllBytes(), UTF_8);
    assertEquals(output, 0, demo.waitFor());
    assertTrue(output, output.contains("OK. Kafka's 600 records are equal to IoTDB's 600 rows"));
  }
}
