package io.walfeed.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The JVM of one ConfigNode or DataNode. Its state is on disk, so any process can take it over. */
final class NodeProcess {
  static final Duration START_TIMEOUT = Duration.ofMinutes(4);
  private static final Duration STOP_TIMEOUT = Duration.ofMinutes(2);
  private static final Duration PORT_RELEASE_TIMEOUT = Duration.ofSeconds(10);
  private static final Pattern CAUSE =
      Pattern.compile(" ERROR |^Caused by|^Error|^Exception|^[\\w.]+(Exception|Error)\\b");
  private static final List<String> OPENED_PACKAGES =
      List.of("util.concurrent", "lang", "util", "nio", "io", "net");

  private static final String HOME_KEY = "iotdb.home";

  private static boolean exiting;

  private final Path dir;
  private final List<String> portKeys;

  /** On the command line: tells our process from a stranger that has been given its id since. */
  private final String marker;

  NodeProcess(Path dir, List<String> portKeys) {
    this.dir = dir;
    this.portKeys = portKeys;
    this.marker = "-Dsandbox.node=" + UUID.nameUUIDFromBytes(dir.toString().getBytes(UTF_8));
  }

  Path dir() {
    return dir;
  }

  String name() {
    return dir.getFileName().toString();
  }

  Path logFile() {
    return dir.resolve("logs/node.log");
  }

  PropertyFile settings() {
    return new PropertyFile(dir.resolve("conf/iotdb-system.properties"));
  }

  PropertyFile launch() {
    return new PropertyFile(dir.resolve("conf/launch.properties"));
  }

  /** The IoTDB of its next start. */
  IotdbInstallation distribution() {
    String home = launch().read().get(HOME_KEY);
    return home == null ? IotdbInstallation.ofTheBuild() : IotdbInstallation.at(Path.of(home));
  }

  void distribution(IotdbInstallation next) {
    launch()
        .update(
            values -> {
              values.remove(HOME_KEY);
              next.home().ifPresent(home -> values.put(HOME_KEY, home.toString()));
            });
  }

  void claimPorts(Map<String, String> settings) {
    Path sandbox = Objects.requireNonNull(dir.getParent());
    for (String key : portKeys) {
      settings.computeIfAbsent(key, unused -> Integer.toString(Ports.claim(sandbox)));
    }
  }

  Optional<ProcessHandle> handle() {
    try {
      return ProcessHandle.of(Long.parseLong(Files.readString(pidFile()).strip()))
          .filter(process -> process.info().commandLine().orElse("").contains(marker));
    } catch (IOException | NumberFormatException e) {
      return Optional.empty();
    }
  }

  /** Returns once the node has logged {@code readyLine}; kills it if it does not. */
  void start(String mainClass, List<String> flags, boolean detached, String readyLine) {
    // Someone else's kill -9 may be only moments old.
    waitUntil(Duration.ofSeconds(2), () -> takenPort().isEmpty());
    takenPort()
        .ifPresent(
            port -> {
              throw new SandboxException(name() + " cannot start: port " + port + " is in use");
            });
    long logStart = logFile().toFile().length();
    Process process = spawn(mainClass, flags, detached);
    boolean ready = false;
    try {
      boolean inTime =
          waitUntil(START_TIMEOUT, () -> !process.isAlive() || log(logStart).contains(readyLine));
      ready = inTime && process.isAlive();
      if (!ready) {
        throw new SandboxException(
            "%s %s. From %s:%n%s"
                .formatted(
                    name(),
                    inTime ? "exited while starting" : "did not start in time",
                    logFile(),
                    cause(log(logStart))));
      }
    } finally {
      if (!ready) {
        process.destroyForcibly().onExit().join();
      }
    }
  }

  /** Keeps a thread that is still starting nodes from leaving one behind the exiting JVM. */
  static synchronized void refuseFurtherStarts() {
    exiting = true;
  }

  private Process spawn(String mainClass, List<String> flags, boolean detached) {
    synchronized (NodeProcess.class) {
      if (exiting) {
        throw new SandboxException("Interrupted before " + name() + " had started");
      }
      try {
        Process process =
            new ProcessBuilder(command(mainClass, flags, detached))
                .directory(dir.toFile())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile().toFile()))
                .start();
        process.getOutputStream().close();
        Files.writeString(pidFile(), process.pid() + "\n");
        return process;
      } catch (IOException e) {
        throw new SandboxException("Cannot launch " + name(), e);
      }
    }
  }

  private List<String> command(String mainClass, List<String> flags, boolean detached)
      throws IOException {
    Files.createDirectories(logFile().getParent());
    Path conf = dir.resolve("conf");
    if (!Files.exists(conf.resolve("logback.xml"))) {
      try (InputStream template = NodeProcess.class.getResourceAsStream("logback.xml")) {
        Files.copy(template, conf.resolve("logback.xml"));
      }
    }
    // In a file, because the JDK reads only the first page of another process's command line.
    String classPath = distribution().classPath().replace("\\", "\\\\").replace("\"", "\\\"");
    Files.writeString(conf.resolve("classpath.args"), "-cp \"" + classPath + "\"\n");

    List<String> command = new ArrayList<>();
    if (detached) {
      // A session of its own keeps the terminal's Ctrl-C and hang-up away from the node.
      Stream.of("setsid", "nohup").filter(NodeProcess::isOnPath).limit(1).forEach(command::add);
    }
    command.addAll(List.of(Checkout.java().toString(), marker, "@conf/classpath.args"));
    OPENED_PACKAGES.forEach(p -> command.add("--add-opens=java.base/java." + p + "=ALL-UNNAMED"));
    for (String home : List.of("IOTDB", "TSFILE", "CONFIGNODE")) {
      command.add("-D" + home + "_HOME=" + dir);
      command.add("-D" + home + "_CONF=" + conf);
    }
    command.addAll(
        List.of(
            "-DIOTDB_DATA_HOME=" + dir,
            "-Dlogback.configurationFile=conf/logback.xml",
            "-Dfile.encoding=UTF-8",
            "-Djdk.nio.maxCachedBufferSize=262144",
            "-Xss512k",
            "-XX:+CrashOnOutOfMemoryError",
            "-XX:-CreateCoredumpOnCrash"));
    command.addAll(flags);
    command.addAll(List.of(mainClass, "-s"));
    return command;
  }

  /** Asks the node to stop, and kills it if it has not within two minutes. */
  void stop() {
    handle().ifPresent(ProcessHandle::destroy);
    waitUntil(STOP_TIMEOUT, () -> handle().isEmpty());
    kill();
  }

  void kill() {
    if (!Files.exists(pidFile())) {
      return;
    }
    handle().ifPresent(ProcessHandle::destroyForcibly);
    if (!waitUntil(STOP_TIMEOUT, () -> handle().isEmpty())) {
      throw new SandboxException(name() + " does not die; its process id is in " + pidFile());
    }
    // A dying process loses its command line before its sockets and file locks.
    waitUntil(PORT_RELEASE_TIMEOUT, () -> takenPort().isEmpty());
    try {
      Files.deleteIfExists(pidFile());
    } catch (IOException e) {
      throw new SandboxException("Cannot delete " + pidFile(), e);
    }
  }

  String log(long from) {
    try (InputStream in = Files.newInputStream(logFile())) {
      in.skipNBytes(from);
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new SandboxException("Cannot read " + logFile(), e);
    }
  }

  private Path pidFile() {
    return dir.resolve("pid");
  }

  private Optional<Integer> takenPort() {
    return portKeys.stream().map(settings()::getInt).filter(p -> !Ports.isFree(p)).findFirst();
  }

  private static String cause(String log) {
    List<String> errors = log.lines().filter(CAUSE.asPredicate()).limit(8).toList();
    List<String> lines = errors.isEmpty() ? log.lines().toList() : errors;
    return String.join("\n", lines.subList(Math.max(0, lines.size() - 8), lines.size()))
        .indent(2)
        .stripTrailing();
  }

  private static boolean isOnPath(String program) {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
  }

  static boolean waitUntil(Duration timeout, BooleanSupplier condition) {
    long deadline = System.nanoTime() + timeout.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        return false;
      }
      try {
        Thread.sleep(100);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SandboxException("Interrupted while waiting for a node", e);
      }
    }
    return true;
  }
}
