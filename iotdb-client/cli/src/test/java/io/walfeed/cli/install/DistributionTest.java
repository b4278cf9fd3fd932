package io.walfeed.cli.install;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.host.HostCheck;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;

public class DistributionTest {
  private static final String SHELL = "#!/bin/bash\n# caf\u00e9\nIOTDB_JMX_OPTS=\"-Xss512k\"\n";
  private static final String BATCH = "@echo off\r\nset IOTDB_JMX_OPTS=-Xss512k\r\n";
  private static final String FIRST_SHELL_BLOCK =
      """

      # BEGIN walfeed (format 1; `walfeed uninstall` removes this block)
      walfeed_agent="${IOTDB_HOME:-$(dirname "${BASH_SOURCE:-$0}")/..}/ext/walfeed/walfeed-agent.jar"
      if [ ! -r "$walfeed_agent" ]; then
        echo "Walfeed: cannot read $walfeed_agent; the DataNode starts without the agent" >&2
      else
        case "$walfeed_agent" in
          *[[:space:]*?[]*) export JDK_JAVA_OPTIONS="${JDK_JAVA_OPTIONS:-} \\"-javaagent:$walfeed_agent\\"" ;;
          *) IOTDB_JMX_OPTS="${IOTDB_JMX_OPTS:-} -javaagent:$walfeed_agent" ;;
        esac
      fi
      # END walfeed
      """;
  private static final String FIRST_BATCH_BLOCK =
      """

      @REM BEGIN walfeed (format 1; `walfeed uninstall` removes this block)
      @set "WALFEED_AGENT=%~dp0..\\ext\\walfeed\\walfeed-agent.jar"
      @if exist "%WALFEED_AGENT%" set IOTDB_JMX_OPTS=%IOTDB_JMX_OPTS% "-javaagent:%WALFEED_AGENT%"
      @if not exist "%WALFEED_AGENT%" echo Walfeed: cannot read "%WALFEED_AGENT%"; the DataNode starts without the agent 1>&2
      @REM END walfeed
      """;

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Map<String, String> environment = new HashMap<>();
  private final List<String> warnings = new ArrayList<>();
  private boolean switchCharset;
  private Path home;
  private Path shell;
  private Path batch;
  private AgentJar agent;

  @Before
  public void unpack() throws IOException {
    layOut("iotdb");
    agent = agent("1.0");
  }

  private void layOut(String name) throws IOException {
    home = folder.newFolder(name).toPath();
    Files.createFile(
        Files.createDirectory(home.resolve("lib")).resolve("iotdb-server-2.0.1-beta.jar"));
    Path conf = Files.createDirectory(home.resolve("conf"));
    shell = Files.writeString(conf.resolve("datanode-env.sh"), SHELL, ISO_8859_1);
    batch = Files.writeString(conf.resolve("datanode-env.bat"), BATCH, ISO_8859_1);
    Files.setPosixFilePermissions(shell, PosixFilePermissions.fromString("rwxr-x---"));
  }

  private AgentJar agent(String version) throws IOException {
    Path jar = Files.writeString(folder.newFile().toPath(), "agent " + version);
    return new AgentJar(jar, version, jars -> new HostCheck("2.0.1-beta", null));
  }

  private List<Path> install() throws IOException {
    return new Distribution(home, environment).install(agent, switchCharset, warnings::add);
  }

  private List<Path> uninstall() throws IOException {
    return new Distribution(home, environment).uninstall();
  }

  private Map<Path, String> snapshot() throws IOException {
    Map<Path, String> files = new TreeMap<>();
    try (Stream<Path> paths = Files.walk(home)) {
      for (Path path : paths.toList()) {
        String mode = PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
        files.put(path, Files.isDirectory(path) ? mode : mode + read(path));
      }
    }
    return files;
  }

  private static String read(Path file) throws IOException {
    return Files.readString(file, ISO_8859_1);
  }

  /** Sources the script, and prints the options one to a line as a start script would pass them. */
  private String options() throws Exception {
    ProcessBuilder bash =
        new ProcessBuilder(
            "bash",
            "-uc",
            ". \"$1\"; printf '%s\\n' $IOTDB_JMX_OPTS; printenv JDK_JAVA_OPTIONS",
            "start",
            shell.toString());
    bash.environment().keySet().removeAll(List.of("JDK_JAVA_OPTIONS", "IOTDB_HOME"));
    return new String(
        bash.redirectErrorStream(true).start().getInputStream().readAllBytes(), UTF_8);
  }

  private void assertRefused(String cause, ThrowingRunnable action) throws IOException {
    Map<Path, String> before = snapshot();
    String message = assertThrows(InstallException.class, action).getMessage();
    assertTrue(message, message.contains(cause));
    assertEquals(before, snapshot());
  }

  @Test
  public void theScriptAddsTheAgentToTheHostsOptions() throws Exception {
    install();
    String jar = home + "/conf/../ext/walfeed/walfeed-agent.jar";
    assertEquals("-Dfile.encoding=UTF-8\n-Xss512k\n-javaagent:" + jar + "\n", options());
    assertEquals("agent 1.0", read(Path.of(jar)));
    assertEquals(
        PosixFilePermissions.fromString("rwxr-x---"), Files.getPosixFilePermissions(shell));
  }

  @Test
  public void aPathWithASpaceStaysOneOption() throws Exception {
    layOut("my iotdb");
    install();
    assertEquals(
        "-Dfile.encoding=UTF-8\n-Xss512k\n \"-javaagent:"
            + home
            + "/conf/../ext/walfeed/walfeed-agent.jar\"\n",
        options());
  }

  @Test
  public void aMissingJarDoesNotKeepTheDataNodeFromStarting() throws Exception {
    install();
    Files.delete(new Distribution(home).agentJar());
    String options = options();
    assertTrue(options, options.endsWith("starts without the agent\n-Xss512k\n"));
  }

  @Test
  public void lineEndsAreKept() throws IOException {
    install();
    assertFalse(read(shell).contains("\r"));
    assertTrue(read(batch).contains("-javaagent:"));
    assertFalse(read(batch).replace("\r\n", "").contains("\n"));
  }

  @Test
  public void aSecondInstallChangesNothing() throws IOException {
    assertEquals(3, install().size());
    Map<Path, String> once = snapshot();
    assertEquals(List.of(), install());
    assertEquals(once, snapshot());
  }

  @Test
  public void uninstallRestoresEveryByte() throws IOException {
    for (String text : List.of(SHELL, "A=1", "", "\n", "A=1\r\nB=2", "A=1\r\nB=2\n\n", "A\r\n")) {
      Files.writeString(shell, text, ISO_8859_1);
      Map<Path, String> stock = snapshot();
      install();
      assertEquals(3, uninstall().size());
      assertEquals(stock, snapshot());
      assertEquals(List.of(), uninstall());
    }
  }

  @Test
  public void linesAddedAfterTheBlockSurvive() throws IOException {
    for (String text : List.of("A=1", "A=1\n")) {
      Files.writeString(shell, text);
      install();
      Files.writeString(shell, read(shell) + "B=2\n");
      uninstall();
      assertEquals("A=1\nB=2\n", read(shell));
    }
  }

  @Test
  public void anUpgradeReplacesTheJarAndTheBlockInPlace() throws IOException {
    install();
    String current = read(shell);
    Files.writeString(
        shell, SHELL + "\n# BEGIN walfeed (format 0)\nOLD=1\n# END walfeed\nB=2\n", ISO_8859_1);
    agent = agent("1.1");
    install();
    assertEquals(current + "B=2\n", read(shell));
    assertEquals("agent 1.1", read(new Distribution(home).agentJar()));
  }

  @Test
  public void theFirstReleasesBlocksAreUpgradedOrRemoved() throws IOException {
    Map<Path, String> stock = snapshot();
    install();
    Map<Path, String> current = snapshot();
    writeFirstReleasesBlocks();
    assertEquals(List.of(shell, batch), install());
    assertEquals(current, snapshot());
    assertTrue(read(batch).contains("set IOTDB_JMX_OPTS=-Dfile.encoding=UTF-8 %IOTDB_JMX_OPTS% "));
    writeFirstReleasesBlocks();
    uninstall();
    assertEquals(stock, snapshot());
  }

  private void writeFirstReleasesBlocks() throws IOException {
    Files.writeString(shell, SHELL + FIRST_SHELL_BLOCK, ISO_8859_1);
    Files.writeString(batch, BATCH + FIRST_BATCH_BLOCK.replace("\n", "\r\n"), ISO_8859_1);
  }

  @Test
  public void javaDefaultsToUtf8WithNoLocaleUnlessTheOperatorChoseACharset() throws Exception {
    install();
    assertEquals("file.encoding = UTF-8", charsetWithNoLocale());
    Files.writeString(shell, "IOTDB_JMX_OPTS=-Dfile.encoding=GBK\n");
    install();
    assertEquals("file.encoding = GBK", charsetWithNoLocale());
  }

  /** Runs Java with the script's options, apart from this test's stand-in for the agent. */
  private String charsetWithNoLocale() throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    options().lines().filter(option -> !option.startsWith("-javaagent")).forEach(command::add);
    command.addAll(List.of("-XshowSettings:properties", "-version"));
    ProcessBuilder java = new ProcessBuilder(command).redirectErrorStream(true);
    java.environment().clear();
    return new String(java.start().getInputStream().readAllBytes(), UTF_8)
        .lines()
        .map(String::strip)
        .filter(line -> line.startsWith("file.encoding ="))
        .findFirst()
        .orElseThrow();
  }

  @Test
  public void aLinkedScriptStaysALink() throws IOException {
    Path real = Files.move(shell, folder.getRoot().toPath().resolve("env.sh"));
    Files.createSymbolicLink(shell, real);
    install();
    assertTrue(Files.isSymbolicLink(shell));
    assertTrue(read(real).contains("-javaagent:"));
  }

  @Test
  public void anotherReleaseIsRefusedButCanBeUninstalledFrom() throws IOException {
    install();
    Path server = home.resolve("lib/iotdb-server-2.0.1-beta.jar");
    Files.copy(server, server.resolveSibling("iotdb-server-2.0.5.jar"));
    assertRefused("mixes IoTDB 2.0.1-beta and 2.0.5", this::install);
    Files.delete(server);
    agent = new AgentJar(agent.path(), "1.0", HostCheck::of);
    assertRefused("cannot read " + home.resolve("lib/iotdb-server-2.0.5.jar"), this::install);
    new JarOutputStream(Files.newOutputStream(home.resolve("lib/iotdb-server-2.0.5.jar"))).close();
    assertRefused("which Walfeed 1.0 does not fit: ", this::install);
    uninstall();
    assertEquals(SHELL, read(shell));
  }

  @Test
  public void whatIsNotADistributionIsRefused() throws IOException {
    assertRefused("is not a folder", () -> new Distribution(home.resolve("absent")));
    assertRefused("has no conf/datanode-env.sh", () -> new Distribution(home.resolve("lib")));
    Files.delete(home.resolve("lib/iotdb-server-2.0.1-beta.jar"));
    assertRefused("has no iotdb-server jar", this::install);
    layOut("a=b");
    assertRefused("path with =", this::install);
  }

  @Test
  public void aScriptThatCannotBeEditedSafelyIsRefused() throws IOException {
    Files.writeString(batch, BATCH + "@REM BEGIN walfeed\r\nset MINE=1\r\n");
    assertRefused("without '@REM END walfeed'", this::install);
    assertRefused("without '@REM END walfeed'", this::uninstall);
    Files.writeString(batch, BATCH, UTF_16);
    assertRefused("UTF-16", this::install);
  }

  @Test
  public void anAgentAddedByHandIsNotLoadedTwice() throws IOException {
    String line = "IOTDB_JMX_OPTS=\"$IOTDB_JMX_OPTS -javaagent:/opt/walfeed-agent.jar\"\n";
    Files.writeString(shell, line);
    assertRefused("a line of its own", this::install);
    assertRefused("a line of its own", this::uninstall);
    Files.writeString(shell, "# " + line);
    assertEquals(3, install().size());
    Files.createFile(home.resolve("lib/walfeed-agent.jar"));
    assertRefused("would hide the installed agent", this::install);
  }

  @Test
  public void theBatchFileInConfWindowsLooksOneLevelHigher() throws IOException {
    install();
    assertTrue(read(batch).contains("=%~dp0..\\ext\\walfeed\\walfeed-agent.jar"));
    uninstall();
    Path windows = Files.createDirectory(home.resolve("conf/windows"));
    batch = Files.move(batch, windows.resolve("datanode-env.bat"));
    Map<Path, String> stock = snapshot();
    assertTrue(install().contains(batch));
    assertTrue(read(batch).contains("=%~dp0..\\..\\ext\\walfeed\\walfeed-agent.jar"));
    uninstall();
    assertEquals(stock, snapshot());
  }

  @Test
  public void scriptsInAnotherConfigurationFolderLoadTheAgentOnce() throws Exception {
    Path conf = folder.newFolder("etc", "windows").toPath().getParent();
    String wrapper = "IOTDB_HOME=" + home + "\n. \"$IOTDB_HOME/conf/datanode-env.sh\"\n";
    shell = Files.writeString(conf.resolve("datanode-env.sh"), wrapper);
    batch = Files.writeString(conf.resolve("windows/datanode-env.bat"), BATCH);
    environment.put("IOTDB_CONF", conf.toString());
    assertEquals(5, install().size());
    assertEquals(
        List.of("-javaagent:" + home + "/ext/walfeed/walfeed-agent.jar"),
        options().lines().filter(option -> option.startsWith("-javaagent")).toList());
    assertTrue(read(batch).contains("=%IOTDB_HOME%\\ext\\walfeed\\walfeed-agent.jar"));
    uninstall();
    assertEquals(List.of(wrapper, BATCH), List.of(read(shell), read(batch)));

    environment.put("IOTDB_CONF", conf.resolve("absent").toString());
    assertRefused("absent is not a folder", this::install);
  }

  private static String startLines(String charset, int java) {
    return "2026-01-05 [main] INFO  o.a.i.db.service.DataNode:181 - IoTDB-DataNode default charset is: "
        + charset
        + " \n2026-01-05 [main] INFO  o.a.i.c.service.StartupChecks:80 - JDK version is "
        + java
        + ". \n";
  }

  private void log(String name, String text) throws IOException {
    Path file = Files.createDirectories(home.resolve("logs")).resolve(name);
    try (OutputStream plain = Files.newOutputStream(file);
        OutputStream out = name.endsWith(".gz") ? new GZIPOutputStream(plain) : plain) {
      out.write(text.getBytes(UTF_8));
    }
  }

  private void assertWarns(String... parts) throws IOException {
    warnings.clear();
    install();
    uninstall();
    assertEquals(warnings.toString(), parts.length, warnings.size());
    for (int i = 0; i < parts.length; i++) {
      assertTrue(warnings.get(i), warnings.get(i).contains(parts[i]));
    }
  }

  @Test
  public void aDataNodeThatLastRanInAnotherCharsetIsSwitchedOnlyOnRequest() throws IOException {
    log("log-datanode-all-20260101.log.gz", startLines("UTF-8", 17));
    log("log-datanode-all-20260105.log.gz", startLines("UTF-8", 17) + startLines("GBK", 17));
    log("log_datanode_all.log", "no start today\n");
    assertRefused("last ran in the charset GBK", this::install);
    writeFirstReleasesBlocks();
    assertRefused("--switch-charset", this::install);
    switchCharset = true;
    install();
    switchCharset = false;
    assertEquals("the switch is made", List.of(), install());
    uninstall();

    for (String harmless : List.of("US-ASCII", "UTF-8")) {
      log("log_datanode_all.log", startLines(harmless, 17));
      assertWarns();
    }
  }

  @Test
  public void anUnknownOrChosenCharsetIsWarnedOf() throws IOException {
    assertWarns();
    Files.createDirectories(home.resolve("data/datanode"));
    assertWarns("does not say which charset");
    Files.writeString(shell, "IOTDB_JMX_OPTS=\"$IOTDB_JMX_OPTS -Dfile.encoding=UTF-8\"\n");
    assertWarns();
    Files.writeString(shell, "A=-Dfile.encoding=GBK\n# -Dfile.encoding=UTF-8\n");
    assertWarns("-Dfile.encoding=GBK is set");
  }

  private Path javaHome(String version) throws IOException {
    Path java = folder.newFolder("java " + version, "bin").toPath();
    Files.createFile(java.resolve("java"));
    Files.writeString(java.resolveSibling("release"), "JAVA_VERSION=\"" + version + "\"\n");
    return java.getParent();
  }

  @Test
  public void anOldJavaIsRefusedInTheScriptAndWarnedOfElsewhere() throws IOException {
    Path eight = javaHome("1.8.0_402");
    Path later = javaHome("21.0.2");
    environment.put("PATH", "/absent:" + eight.resolve("bin"));
    assertWarns("would start on Java 8");
    environment.put("JAVA_HOME", later.toString());
    assertWarns();
    log("log_datanode_all.log", startLines("UTF-8", 11));
    assertWarns("last ran on Java 11");

    Files.writeString(shell, "export JAVA_HOME=\"" + eight + "\"\n");
    assertRefused("sets JAVA_HOME to Java 8", this::install);
    Files.writeString(shell, "# JAVA_HOME='" + eight + "'\nJAVA_HOME='" + later + "' # ours\n");
    assertWarns();
  }
}
