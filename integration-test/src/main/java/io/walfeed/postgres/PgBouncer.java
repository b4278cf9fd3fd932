package io.walfeed.postgres;

import io.walfeed.sandbox.Ports;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A throwaway PgBouncer on a free loopback port, in front of a {@link PostgresCluster}. */
public final class PgBouncer implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final long START_SECONDS = 120;

  private final int port;
  private final Process process;

  /** Its files go into the folder. The settings are lines of pgbouncer.ini. */
  public PgBouncer(PostgresCluster cluster, Path folder, String... settings)
      throws IOException, InterruptedException {
    port = Ports.claim(folder);
    Path users =
        Files.writeString(
            folder.resolve("users"), "\"" + PostgresCluster.REPLAY_USER + "\" \"\"\n");
    Path config =
        Files.writeString(
            folder.resolve("pgbouncer.ini"),
            """
            [databases]
            * = host=%1$s port=%2$d
            [pgbouncer]
            listen_addr = %1$s
            listen_port = %3$d
            unix_socket_dir =
            auth_type = trust
            auth_file = %4$s
            %5$s
            """
                .formatted(HOST, cluster.port(), port, users, String.join("\n", settings)));
    List<String> command = new ArrayList<>(List.of(PostgresCluster.firstExecutable("pgbouncer")));
    if (PostgresCluster.ROOT) {
      command.addAll(List.of("-u", PostgresCluster.UNPRIVILEGED));
    }
    command.add(config.toString());
    Path log = folder.resolve("pgbouncer.log");
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(START_SECONDS);
    while (!isListening()) {
      if (process.waitFor(20, TimeUnit.MILLISECONDS) || System.nanoTime() - deadline > 0) {
        close();
        throw new IOException("PgBouncer did not start: " + Files.readString(log));
      }
    }
  }

  private boolean isListening() throws IOException {
    try (Socket socket = new Socket(HOST, port)) {
      return socket.isConnected();
    } catch (ConnectException e) {
      return false;
    }
  }

  public String url(String database) {
    return "postgresql://" + PostgresCluster.REPLAY_USER + "@" + HOST + ":" + port + "/" + database;
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
