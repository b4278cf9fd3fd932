package io.walfeed.postgres;

import io.walfeed.sandbox.Ports;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * A throwaway PostgreSQL cluster on a free loopback port. PostgreSQL refuses to run as root, so
 * under root it runs as {@code nobody}.
 */
public final class PostgresCluster implements AutoCloseable {
  /** The superuser. */
  public static final String USER = "walfeed";

  /** The role that replays run as. It has the grants that docs/postgresql.md names, and no more. */
  public static final String REPLAY_USER = "replay";

  private static final Path DEBIAN_VERSIONS = Path.of("/usr/lib/postgresql");
  static final boolean ROOT = "root".equals(System.getProperty("user.name"));
  static final String UNPRIVILEGED = "nobody";

  private final Path bin = findBinaries();
  private final Path home;
  private final Path data;
  private final int port;
  private final AtomicInteger databases = new AtomicInteger();
  private final Thread cleanUp = new Thread(this::destroy, "postgres-clean-up");

  private PostgresCluster() throws IOException {
    home = Files.createTempDirectory("walfeed-postgres");
    data = home.resolve("data");
    port = Ports.claim(home);
  }

  /** Starts a cluster with PostgreSQL's defaults, but for these lines of postgresql.conf. */
  public static PostgresCluster start(String... settings) throws IOException {
    PostgresCluster cluster = new PostgresCluster();
    Runtime.getRuntime().addShutdownHook(cluster.cleanUp);
    try {
      cluster.initialize(settings);
      cluster.resume();
      cluster.execute("postgres", "CREATE ROLE " + REPLAY_USER + " LOGIN");
    } catch (IOException | SQLException e) {
      cluster.close();
      throw new IOException(e.getMessage(), e);
    }
    return cluster;
  }

  private void initialize(String... settings) throws IOException {
    if (ROOT) {
      Files.setOwner(
          home,
          home.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(UNPRIVILEGED));
    }
    run("initdb", "-U", USER, "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync");
    List<String> lines = new ArrayList<>();
    lines.add("listen_addresses = '127.0.0.1'");
    lines.add("port = " + port);
    lines.add("unix_socket_directories = ''");
    lines.addAll(List.of(settings));
    Files.write(data.resolve("postgresql.conf"), lines, StandardOpenOption.APPEND);
  }

  public int port() {
    return port;
  }

  /** Creates an empty database that {@link #REPLAY_USER} can replay into, and returns its name. */
  public String createDatabase() throws SQLException {
    return createDatabase("");
  }

  /** The same, with options of CREATE DATABASE. */
  public String createDatabase(String options) throws SQLException {
    String name = "db" + databases.incrementAndGet();
    execute("postgres", "CREATE DATABASE " + name + " " + options);
    execute(
        name,
        """
        REVOKE ALL ON DATABASE %1$s FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;
        GRANT CONNECT, CREATE ON DATABASE %1$s TO %2$s; GRANT USAGE, CREATE ON SCHEMA public TO %2$s
        """
            .formatted(name, REPLAY_USER));
    return name;
  }

  private void execute(String database, String sql) throws SQLException {
    try (Connection connection = connect(database);
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** What the command line's {@code --target} takes. */
  public String url(String database) {
    return "postgresql://" + REPLAY_USER + "@127.0.0.1:" + port + "/" + database;
  }

  /** Connects as the superuser. */
  public Connection connect(String database) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://127.0.0.1:" + port + "/" + database, USER, "");
  }

  /** Writes a file such as pg_hba.conf or server.key, which counts from the next start. */
  public void writeFile(String name, String content) throws IOException {
    Path file = Files.writeString(data.resolve(name), content);
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    Files.setOwner(file, Files.getOwner(data));
  }

  /** Stops it without a checkpoint, so that the next start runs crash recovery. */
  public void crash() throws IOException {
    run("pg_ctl", "-m", "immediate", "-w", "-t", "120", "stop");
  }

  /** Starts it, and waits until it takes connections. */
  public void resume() throws IOException {
    run("pg_ctl", "-l", home.resolve("server.log").toString(), "-w", "-t", "120", "start");
  }

  @Override
  public void close() {
    Runtime.getRuntime().removeShutdownHook(cleanUp);
    destroy();
  }

  private void destroy() {
    try {
      if (Files.exists(data.resolve("postmaster.pid"))) {
        crash();
      }
      try (Stream<Path> files = Files.walk(home)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void run(String program, String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    if (ROOT) {
      command.addAll(List.of(firstExecutable("runuser"), "-u", UNPRIVILEGED, "--"));
    }
    command.addAll(List.of(bin.resolve(program).toString(), "-D", data.toString()));
    command.addAll(List.of(arguments));
    Path output = home.resolve("command.log");
    Process process =
        new ProcessBuilder(command)
            .directory(home.toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    if (process.onExit().join().exitValue() != 0) {
      Path log = home.resolve("server.log");
      throw new IOException(
          String.join(" ", command)
              + " failed: "
              + Files.readString(output, StandardCharsets.UTF_8)
              + (Files.exists(log) ? Files.readString(log, StandardCharsets.ISO_8859_1) : ""));
    }
  }

  /** Root's PATH lacks the sbin directories under some schedulers. */
  static String firstExecutable(String program) {
    return Stream.of("/usr/sbin", "/sbin")
        .map(directory -> Path.of(directory, program))
        .filter(Files::isExecutable)
        .map(Path::toString)
        .findFirst()
        .orElse(program);
  }

  private static Path findBinaries() throws IOException {
    List<Path> candidates = new ArrayList<>();
    for (String directory : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator)) {
      candidates.add(Path.of(directory).toAbsolutePath());
    }
    if (Files.isDirectory(DEBIAN_VERSIONS)) {
      try (Stream<Path> versions = Files.list(DEBIAN_VERSIONS)) {
        versions.sorted(Comparator.reverseOrder()).forEach(v -> candidates.add(v.resolve("bin")));
      }
    }
    for (Path candidate : candidates) {
      if (Files.isExecutable(candidate.resolve("initdb"))
          && Files.isExecutable(candidate.resolve("pg_ctl"))) {
        return candidate;
      }
    }
    throw new IOException(
        "PostgreSQL's initdb and pg_ctl are neither on PATH nor under "
            + DEBIAN_VERSIONS
            + ": install the package postgresql");
  }
}
