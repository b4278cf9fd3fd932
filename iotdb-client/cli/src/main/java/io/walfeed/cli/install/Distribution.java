package io.walfeed.cli.install;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walfeed.host.HostCheck;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * An unpacked IoTDB. Every check comes before the first change, each file is replaced atomically,
 * and a script never names a jar that is not there.
 */
public final class Distribution {
  /** Names a configuration folder other than conf, as the start script's -c does. */
  public static final String CONF_VARIABLE = "IOTDB_CONF";

  private static final String SERVER_PREFIX = "iotdb-server-";

  /**
   * An environment script that exists.
   *
   * @param batchHome see {@link EnvScript#withAgent}
   */
  private record Script(EnvScript kind, Path file, String batchHome) {}

  private interface Edit {
    String apply(String text) throws InstallException;
  }

  private final Path home;
  private final Map<String, String> environment;

  /** The start script reads the first of its kind. */
  private final List<Script> scripts = new ArrayList<>();

  public Distribution(Path home) throws InstallException {
    this(home, Map.of());
  }

  /**
   * A distribution as its start script would see it.
   *
   * @param environment that script's: IOTDB_CONF, JAVA_HOME, PATH and IOTDB_JMX_OPTS count
   */
  public Distribution(Path home, Map<String, String> environment) throws InstallException {
    this.home = home.toAbsolutePath().normalize();
    this.environment = environment;
    if (!Files.isDirectory(home)) {
      throw new InstallException(
          this.home + " is not a folder. Give the one that holds IoTDB's conf and lib.");
    }
    Path own = this.home.resolve("conf");
    String named = environment.getOrDefault(CONF_VARIABLE, "");
    Path conf = named.isEmpty() ? own : Path.of(named).toAbsolutePath().normalize();
    if (!conf.equals(own)) {
      if (!Files.isDirectory(conf)) {
        throw new InstallException(
            conf + " is not a folder. Correct --iotdb-conf or " + CONF_VARIABLE + ".");
      }
      findScripts(conf, "%IOTDB_HOME%", "%IOTDB_HOME%");
    }
    // The start script falls back on these, and uses them whenever it is not told of the others.
    findScripts(own, "%~dp0..", "%~dp0..\\..");
    if (scripts.isEmpty()) {
      throw new InstallException(
          this.home + " has no conf/datanode-env.sh. Give the folder that holds conf and lib.");
    }
  }

  /** From IoTDB 2.0.4 the batch file is in a folder of its own. */
  private void findScripts(Path conf, String homeFromConf, String homeFromWindows) {
    String batch = EnvScript.BATCH.fileName();
    Stream.of(
            new Script(EnvScript.SHELL, conf.resolve(EnvScript.SHELL.fileName()), ""),
            new Script(EnvScript.BATCH, conf.resolve("windows").resolve(batch), homeFromWindows),
            new Script(EnvScript.BATCH, conf.resolve(batch), homeFromConf))
        .filter(script -> Files.isRegularFile(script.file))
        .forEach(scripts::add);
  }

  /** Outside lib, which the ConfigNode and IoTDB's tools put on their class paths. */
  Path agentJar() {
    return home.resolve("ext").resolve("walfeed").resolve(AgentJar.FILE_NAME);
  }

  /** Installs the agent that came with this command line, and returns the files that changed. */
  public List<Path> install() throws IOException {
    return install(false, warning -> {});
  }

  /**
   * The same, and reports what may keep the agent from serving.
   *
   * @param switchCharset go on even if the DataNode has stored its names in another charset
   */
  public List<Path> install(boolean switchCharset, Consumer<String> warnings) throws IOException {
    return install(AgentJar.bundled(), switchCharset, warnings);
  }

  List<Path> install(AgentJar agent, boolean switchCharset, Consumer<String> warnings)
      throws IOException {
    checkRelease(agent);
    if (home.toString().matches(".*[=\"].*")) {
      throw new InstallException(
          "Java cannot load an agent from a path with = or \" in it. Rename " + home + ".");
    }
    Map<Path, byte[]> contents = new LinkedHashMap<>();
    contents.put(agentJar(), Files.readAllBytes(agent.path()));
    for (Script script : scripts) {
      contents.put(script.file, edited(script, t -> script.kind.withAgent(t, script.batchHome)));
    }
    checkJvm(switchCharset).forEach(warnings);
    for (Path folder : List.of(home.resolve("ext"), home.resolve("ext").resolve("walfeed"))) {
      if (!Files.isDirectory(folder)) {
        StagedFiles.setPermissions(Files.createDirectory(folder), "rwxr-xr-x");
      }
    }
    return StagedFiles.write(contents);
  }

  /** Returns the files that changed. Any release will do: IoTDB may have been upgraded since. */
  public List<Path> uninstall() throws IOException {
    Map<Path, byte[]> contents = new LinkedHashMap<>();
    for (Script script : scripts) {
      Edit removal =
          text -> {
            String stock = script.kind.withoutAgent(text);
            script.kind.checkNotLoadedByHand(stock);
            return stock;
          };
      contents.put(script.file, edited(script, removal));
    }
    List<Path> changed = StagedFiles.write(contents);
    if (Files.deleteIfExists(agentJar())) {
      changed.add(agentJar());
      deleteIfEmpty(home.resolve("ext").resolve("walfeed"));
      deleteIfEmpty(home.resolve("ext"));
    }
    return changed;
  }

  private void checkRelease(AgentJar agent) throws IOException {
    Path lib = home.resolve("lib");
    TreeSet<String> releases = new TreeSet<>();
    List<Path> classPath = new ArrayList<>();
    if (Files.isDirectory(lib)) {
      try (DirectoryStream<Path> jars = Files.newDirectoryStream(lib, "*.jar")) {
        for (Path jar : jars) {
          classPath.add(jar);
          String name = jar.getFileName().toString();
          if (name.startsWith("walfeed-agent")) {
            throw new InstallException(
                jar + " would hide the installed agent. Remove it from lib and try again.");
          }
          if (name.startsWith(SERVER_PREFIX)) {
            releases.add(name.substring(SERVER_PREFIX.length(), name.length() - ".jar".length()));
          }
        }
      }
    }
    if (releases.isEmpty()) {
      throw new InstallException(
          lib + " has no iotdb-server jar. Give the folder of an IoTDB that runs a DataNode.");
    }
    if (releases.size() > 1) {
      throw new InstallException(
          lib + " mixes IoTDB " + String.join(" and ", releases) + ". Leave one release there.");
    }
    // In the start script's order, since the first jar that has a class wins.
    classPath.sort(null);
    HostCheck check;
    try {
      check = agent.hostCheck().apply(classPath);
    } catch (UncheckedIOException e) {
      throw new InstallException(e.getMessage() + ". Nothing was changed.");
    }
    if (check.misfit() != null) {
      throw new InstallException(
          "%s is IoTDB %s, which Walfeed %s does not fit: %s. Nothing was changed."
              .formatted(home, check.release(), agent.version(), check.misfit()));
    }
  }

  private List<String> checkJvm(boolean switchCharset) throws IOException {
    EnvScript used = File.separatorChar == '\\' ? EnvScript.BATCH : EnvScript.SHELL;
    Script script = scripts.stream().filter(s -> s.kind == used).findFirst().orElse(scripts.get(0));
    String text = read(script);
    JvmCheck check =
        new JvmCheck(
            home, script.file, script.kind.commands(script.kind.withoutAgent(text)), environment);
    check.checkJava();
    check.checkCharset(!script.kind.setsCharset(text), switchCharset);
    return check.warnings();
  }

  private static byte[] edited(Script script, Edit edit) throws IOException {
    String text = read(script);
    try {
      return edit.apply(text).getBytes(ISO_8859_1);
    } catch (InstallException e) {
      throw new InstallException(script.file + " " + e.getMessage());
    }
  }

  /** Latin-1 maps bytes to characters one to one, so any encoding survives. */
  private static String read(Script script) throws IOException {
    return Files.readString(script.file, ISO_8859_1);
  }

  private static void deleteIfEmpty(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      if (Files.isSymbolicLink(folder) || entries.findAny().isPresent()) {
        return;
      }
    }
    Files.delete(folder);
  }
}
