package io.walfeed.it.release;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.NodeInfo;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.it.support.Sql;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.iotdb.session.Session;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The archive, unpacked outside the checkout in a path with a space. */
public class ReleaseIT {
  private static final int DATA_LOST = 6;
  private static final String STOCK_SCRIPT = "#!/bin/bash\nIOTDB_JMX_OPTS=\"-Dstock=true\"\n";

  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();

  private static Path work;
  private static Path release;

  @BeforeClass
  public static void unpack() throws Exception {
    work = FOLDER.newFolder("my software").toPath();
    Path archive = archiveIn(Checkout.root());
    Program.run(work, "tar", "-xzf", archive.toString());
    release = work.resolve(archive.getFileName().toString().replace(".tar.gz", ""));
  }

  static Path archiveIn(Path checkout) throws IOException {
    try (Stream<Path> files = Files.list(checkout.resolve("iotdb-client/cli/target"))) {
      List<Path> archives = files.filter(file -> file.toString().endsWith(".tar.gz")).toList();
      assertEquals("`mvn package` without -DskipRelease makes one archive", 1, archives.size());
      return archives.get(0);
    }
  }

  @Test
  public void theNoticesNameTheLibrariesThatAreThereAndNoOthers() throws IOException {
    Set<String> bundled = new TreeSet<>();
    for (String jar : release.resolve("lib").toFile().list()) {
      bundled.add(jar.replaceFirst("-\\d.*", ""));
    }
    for (String entry : entries(release.resolve("walfeed-agent.jar"))) {
      if (entry.endsWith("/pom.properties")) {
        bundled.add(Path.of(entry).getParent().getFileName().toString());
      }
      if (entry.matches("io/walfeed/shaded/(?!bytebuddy/)\\w+/.*")) {
        bundled.add(Path.of(entry).getName(3).toString());
      }
      assertTrue(entry, !entry.endsWith(".class") || entry.startsWith("io/walfeed/"));
    }
    bundled.removeIf(name -> name.startsWith("walfeed-"));
    Set<String> named = new TreeSet<>();
    Pattern.compile("\\[([a-z][^]]*)]")
        .matcher(Files.readString(release.resolve("THIRD-PARTY-NOTICES.txt")))
        .results()
        .forEach(names -> named.addAll(List.of(names.group(1).split(", "))));
    assertEquals(bundled, named);
    assertFalse(bundled.contains("iotdb-server"));
    assertEquals(
        -1, Files.mismatch(Checkout.root().resolve("LICENSE"), release.resolve("LICENSE")));
  }

  @Test
  public void theClientHasSourcesAndJavadoc() throws IOException {
    String jar = "iotdb-client/client/target/walfeed-client-" + version();
    String consumer = "io/walfeed/client/WalfeedConsumer";
    assertTrue(entries(Checkout.root().resolve(jar + "-sources.jar")).contains(consumer + ".java"));
    assertTrue(entries(Checkout.root().resolve(jar + "-javadoc.jar")).contains(consumer + ".html"));
  }

  private static List<String> entries(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      return zip.stream().map(ZipEntry::getName).toList();
    }
  }

  private static String version() {
    return release.getFileName().toString().replace("walfeed-", "");
  }

  @Test
  public void bashCompletesCommandsAndOptions() throws Exception {
    String script =
        """
        PATH="$PWD/bin:$PATH"; source completion/walfeed.bash
        rule=$(complete -p walfeed); rule=${rule#*-F }
        complete_line() { COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_LINE=$1; ${rule%% *} 2>/dev/null; echo "${COMPREPLY[*]}"; }
        complete_line 'walfeed rej'; complete_line 'walfeed replays forget --dr'; complete_line 'walfeed replay --keep'
        """;
    assertEquals(
        List.of("rejects", "--drop-tables", "--keep-deleted"),
        Program.run(release, "bash", "-c", script).lines().toList());
  }

  @Test
  public void theUnitStartsAReplayFromItsOptionsFile() throws Exception {
    String unit = Files.readString(release.resolve("systemd/walfeed-replay@.service"));
    Path options =
        Files.writeString(
            work.resolve("plant.conf"),
            "topic = t\ntarget = postgresql://u@127.0.0.1/d\nworkers = 0");
    List<String> command =
        Stream.of(unit.replaceFirst("(?s).*\nExecStart=([^\n]*).*", "$1").split(" "))
            .map(
                word ->
                    word.replace("/opt/walfeed", release.toString())
                        .replace("/etc/walfeed/%i.conf", options.toString()))
            .toList();
    String refusal = new Program(work, Map.of(), command).finish(2, Await.TIMEOUT);
    assertTrue(refusal, refusal.contains("plant.conf line 3: workers must be"));
    assertTrue(Files.exists(release.resolve("docs/grafana-dashboard.json")));
  }

  @Test
  public void theCommandRunsThroughALink() throws Exception {
    Path link = work.resolve("walfeed");
    Files.createSymbolicLink(link, work.relativize(release.resolve("bin/walfeed")));
    assertTrue(Program.run(release, link.toString(), "--version").contains(version()));
  }

  @Test
  public void installServeUninstallAndReturn() throws Exception {
    Path home = layOutDistribution();
    assertRefusedWithoutAJar(home);
    walfeed("install", "--iotdb-home", "iotdb home").finish(0, Await.TIMEOUT);
    try (Sandbox sandbox =
        SharedSandbox.builder("release")
            .agent(false)
            .jvmFlag(optionsOf(home))
            .set("wal_file_size_threshold_in_byte", "1")
            .set("delete_wal_files_period_in_ms", "500")
            .start()) {
      DataNode node = sandbox.dataNode();
      String source = Sandbox.HOST + ":" + node.port();
      String[] tail = {"tail", "--source", source, "--topic", "t", "--group", "shell"};
      serve(sandbox, tail);
      walfeed("doctor", "--source", source).finish(0, Await.TIMEOUT);
      // This runs the agent's classes without the libraries that a DataNode lends them.
      String dump = walfeed("wal", "dump", retainedWal(node).toString()).finish(0, Await.TIMEOUT);
      assertTrue(dump, dump.contains("root.plant.d"));

      walfeed("uninstall", "--iotdb-home", home.toString()).finish(0, Await.TIMEOUT);
      assertEquals(STOCK_SCRIPT, Files.readString(home.resolve("conf/datanode-env.sh")));
      restart(node, home);
      writeUntilItsWalIsDeleted(node);
      assertStored(node, "with the agent", "without the agent");

      walfeed("install", "--iotdb-home", home.toString()).finish(0, Await.TIMEOUT);
      node.stop();
      typeSettings(node.settingsFile());
      restart(node, home);
      assertTypedSettingsHold(source);
      String error = walfeed(tail).finish(DATA_LOST, Await.TIMEOUT);
      assertTrue(error, error.contains("group reset"));
      assertStored(node, "with the agent", "without the agent");
    }
  }

  /** The command line has this library too, which must not stand in for the DataNode's. */
  private static void assertRefusedWithoutAJar(Path home) throws Exception {
    Path jar =
        Host.IOTDB.jars().stream()
            .map(original -> home.resolve("lib").resolve(original.getFileName()))
            .filter(link -> link.getFileName().toString().startsWith("service-rpc-"))
            .findFirst()
            .orElseThrow();
    Path aside = Files.move(jar, work.resolve("aside"));
    String refusal = walfeed("install", "--iotdb-home", home.toString()).finish(1, Await.TIMEOUT);
    assertTrue(refusal, refusal.contains("does not fit"));
    assertEquals(STOCK_SCRIPT, Files.readString(home.resolve("conf/datanode-env.sh")));
    assertFalse(Files.exists(home.resolve("ext")));
    Files.move(aside, jar);
  }

  /** The main job: a write reaches IoTDB's own consumer, and ours, with no flush. */
  private static void serve(Sandbox sandbox, String[] tail) throws Exception {
    try (Session session = sandbox.dataNode().session();
        OfficialConsumer official =
            new Iotdb(() -> sandbox).consumerBuilder("official").buildPullConsumer()) {
      session.executeNonQueryStatement("CREATE TOPIC t WITH ('mode'='incremental')");
      official.open();
      official.subscribe("t");
      insert(session, 1, "with the agent");
      new Feed().drain(official, Cells.selectTree(session, "root.plant"));
      List<String> rewound = new ArrayList<>(List.of(tail));
      rewound.addAll(List.of("--from", "beginning"));
      try (Program shell = walfeed(rewound.toArray(String[]::new))) {
        shell.awaitOutput("with the agent");
      }
    }
  }

  /** The whole sample and a line of one's own, as a Windows editor saves them. */
  private static void typeSettings(Path file) throws IOException {
    String text =
        "\uFEFF SUBSCRIPTION_CONSENSUS_Memory_Budget_In_Bytes = 512MB \n"
            + Files.readString(file)
            + Files.readString(release.resolve("config/walfeed-sample.properties"));
    Files.writeString(file, text.replace("\n", "\r\n"));
  }

  private static void assertTypedSettingsHold(String source) {
    try (WalfeedAdmin admin =
        WalfeedAdmin.connect(Source.of(source, Sandbox.USER, Sandbox.PASSWORD))) {
      NodeInfo.Agent agent = admin.nodes().get(0).agent();
      assertEquals(List.of(), agent.problems());
      assertEquals(512L << 20, agent.memoryBudgetBytes());
    }
  }

  private static void writeUntilItsWalIsDeleted(DataNode node) throws Exception {
    try (Session session = node.session()) {
      insert(session, 2, "without the agent");
      Await.until("the write to reach the WAL", () -> walHolds(node, "without the agent"));
      session.executeNonQueryStatement("FLUSH");
      Await.until("IoTDB to delete that WAL", () -> !walHolds(node, "without the agent"));
    }
  }

  private static Path retainedWal(DataNode node) {
    return node.walDir().resolveSibling("walfeed");
  }

  private static boolean walHolds(DataNode node, String text) throws IOException {
    for (File region : node.walDir().toFile().listFiles(File::isDirectory)) {
      for (File file : region.listFiles()) {
        try {
          if (Files.readString(file.toPath(), ISO_8859_1).contains(text)) {
            return true;
          }
        } catch (NoSuchFileException renamedOrDeleted) {
          return walHolds(node, text);
        }
      }
    }
    return false;
  }

  private static void insert(Session session, long time, String text) throws Exception {
    session.executeNonQueryStatement(
        "INSERT INTO root.plant.d(time, s) VALUES (%d, '%s')".formatted(time, text));
  }

  private static void assertStored(DataNode node, String... texts) throws Exception {
    try (Session session = node.session()) {
      assertEquals(
          List.of(texts), Sql.column(session, "SELECT s FROM root.plant.d", "root.plant.d.s"));
    }
  }

  private static void restart(DataNode node, Path home) throws Exception {
    node.stop();
    node.jvmFlags(List.of(optionsOf(home))).start();
  }

  private static Path layOutDistribution() throws IOException {
    Path home = work.resolve("iotdb home");
    Files.writeString(
        Files.createDirectories(home.resolve("conf")).resolve("datanode-env.sh"), STOCK_SCRIPT);
    Path lib = Files.createDirectory(home.resolve("lib"));
    for (Path jar : Host.IOTDB.jars()) {
      Files.createSymbolicLink(lib.resolve(jar.getFileName()), jar);
    }
    return home;
  }

  /**
   * What the environment script yields, split as a start script splits it, in an argument file. The
   * Java launcher reads such a file by the rules that it applies to JDK_JAVA_OPTIONS.
   */
  private static String optionsOf(Path home) throws Exception {
    String script =
        "unset JDK_JAVA_OPTIONS; IOTDB_HOME=$PWD; . conf/datanode-env.sh;"
            + " printf '%s\\n' $IOTDB_JMX_OPTS \"$JDK_JAVA_OPTIONS\"";
    return "@"
        + Files.writeString(work.resolve("options"), Program.run(home, "bash", "-c", script));
  }

  private static Program walfeed(String... arguments) throws IOException {
    List<String> command = new ArrayList<>(List.of(release.resolve("bin/walfeed").toString()));
    command.addAll(List.of(arguments));
    return new Program(work, Map.of("JAVA_HOME", System.getProperty("java.home")), command);
  }
}
