package io.walfeed.it.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.walfeed.it.support.Names;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.LocalFlink;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** The jar for Flink's lib, and the demo, each in a JVM of its own. */
class ShadedJarIT {
  private static final Path JAR =
      Checkout.root()
          .resolve("iotdb-client/flink/target")
          .resolve("walfeed-flink-" + System.getProperty("walfeed.version") + "-shaded.jar");

  /** Flink's jars, and the libraries that its distribution has inside them. */
  private static final Pattern OF_FLINK =
      Pattern.compile(
          "(flink-(?!.*test)|slf4j-api|commons-(cli|collections|compress|io|lang3|math3|text)|icu4j"
              + "|javassist|kryo|lz4|minlog|objenesis|reflectasm|snakeyaml|snappy).*\\.jar");

  /** Takes Flink's settings, then statements, and prints the last one's rows. */
  public static final class SqlMain {
    public static void main(String[] args) {
      Configuration settings = new Configuration();
      for (String setting : args[0].split(",")) {
        settings.setString(setting.split("=")[0], setting.split("=")[1]);
      }
      TableEnvironment tables = TableEnvironment.create(settings);
      tables.executeSql(args[1]);
      tables.executeSql(args[2]);
      tables.executeSql(args[3]).collect().forEachRemaining(System.out::println);
      System.exit(0);
    }
  }

  @Test
  void aFlinkWithOnlyThatJarReadsHistoryAndACompressedFeed(@TempDir Path folder) throws Exception {
    List<String> classPath = new ArrayList<>(List.of(JAR.toString()));
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      String name = Path.of(entry).getFileName().toString();
      if (OF_FLINK.matcher(name).matches() || name.equals("test-classes")) {
        classPath.add(entry);
      }
    }
    String settings =
        LocalFlink.configuration().toMap().entrySet().stream()
            .map(Object::toString)
            .collect(Collectors.joining(",", "parallelism.default=1,", ""));
    try (TestTopic topic = new TestTopic().withGroup()) {
      topic.write(topic.device(0), 1, 1000);
      String table = "CREATE TABLE %s (v BIGINT, history BOOLEAN METADATA) WITH (%s, %s)";
      String output =
          run(
              folder,
              Checkout.java().toString(),
              "-XX:TieredStopAtLevel=1",
              "-XX:+UseSerialGC",
              "-Xmx1g",
              "-cp",
              String.join(File.pathSeparator, classPath),
              SqlMain.class.getName(),
              settings,
              table.formatted(
                  "feed", topic.tableOptions(), "'scan.bounded'='true', 'compress'='true'"),
              table.formatted(
                  "stored",
                  LocalFlink.tableOptions(topic.port, topic.name, Names.unique("group")),
                  "'scan.bounded'='true', 'scan.startup.mode'='history'"),
              "SELECT * FROM (SELECT * FROM feed UNION ALL SELECT * FROM stored) WHERE v = 1000");
      assertThat(output.lines()).containsOnlyOnce("+I[1000, false]", "+I[1000, true]");
    }
  }

  @Test
  void itsClassesAreOursOrMovedAndItsNoticesNameEachLibrary() throws IOException {
    try (JarFile jar = new JarFile(JAR.toFile())) {
      List<String> names = jar.stream().map(JarEntry::getName).toList();
      assertThat(names.stream().filter(name -> name.endsWith(".class")))
          .allMatch(name -> name.matches("(io/walfeed|org/apache/tsfile|com/github/luben)/.*"));
      assertThat(names).contains("META-INF/LICENSE", "META-INF/NOTICE");

      JarEntry entry = jar.getJarEntry("META-INF/THIRD-PARTY-NOTICES.txt");
      String notices = new String(jar.getInputStream(entry).readAllBytes());
      String pom = Files.readString(JAR.getParent().resolveSibling("pom.xml"));
      assertThat(Pattern.compile("<include>.*:([\\w-]+)<").matcher(pom).results())
          .isNotEmpty()
          .allSatisfy(artifact -> assertThat(notices).contains(artifact.group(1)));
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "walfeed.long", matches = "true")
  void theDemoChecksItsRows(@TempDir Path folder) throws Exception {
    assertThat(run(folder, Checkout.root().resolve("scripts/demo").toString(), "flink"))
        .contains("history", "live", "Check against SELECT: OK. All 500 rows");
  }

  private static String run(Path folder, String... command) throws Exception {
    Path log = folder.resolve("output.txt");
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      int code = process.waitFor();
      assertThat(code).as(Files.readString(log)).isZero();
      return Files.readString(log);
    } finally {
      process.destroy();
    }
  }
}
