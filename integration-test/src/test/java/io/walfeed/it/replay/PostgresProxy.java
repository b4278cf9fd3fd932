package io.walfeed.it.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.postgres.PostgresCluster;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/** Stands between a client and PostgreSQL on loopback, and reads the client's messages. */
public final class PostgresProxy implements AutoCloseable {
  /** How the next COMMIT of a worker's transaction goes wrong. */
  public enum Cut {
    BEFORE_COMMIT,
    AFTER_COMMIT
  }

  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final int serverPort;
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final List<Long> bytesBetweenSyncs = new CopyOnWriteArrayList<>();
  private final AtomicReference<Cut> cut = new AtomicReference<>();

  private volatile Duration firstDelay = Duration.ZERO;

  public PostgresProxy(int serverPort) throws IOException {
    this.serverPort = serverPort;
    spawn(this::accept);
  }

  /** Without prepared statements, so that every statement's text passes by. */
  public String url(String database) {
    return String.format(
        "jdbc:postgresql://127.0.0.1:%d/%s?user=%s&sslmode=disable&prepareThreshold=0",
        server.getLocalPort(), database, PostgresCluster.REPLAY_USER);
  }

  /** What was sent up to each point at which the client waits for the server. */
  public List<Long> bytesBetweenSyncs() {
    return bytesBetweenSyncs;
  }

  public void cutNextCommit(Cut how) {
    cut.set(how);
  }

  /** Holds back each session's first message after the login, as a slow network would. */
  public void delayFirstStatements(Duration delay) {
    firstDelay = delay;
  }

  public boolean hasCut() {
    return cut.get() == null;
  }

  private interface Task {
    void run() throws IOException;
  }

  private static void spawn(Task task) {
    Thread thread =
        new Thread(
            () -> {
              try {
                task.run();
              } catch (IOException e) {
                LoggerFactory.getLogger(PostgresProxy.class).debug("A connection ended", e);
              }
            },
            "postgres-proxy");
    thread.setDaemon(true);
    thread.start();
  }

  private void accept() throws IOException {
    while (true) {
      Socket client = server.accept();
      Socket backend = new Socket(InetAddress.getLoopbackAddress(), serverPort);
      client.setTcpNoDelay(true);
      backend.setTcpNoDelay(true);
      sockets.addAll(List.of(client, backend));
      AtomicBoolean muted = new AtomicBoolean();
      spawn(() -> forwardRequests(client, backend, muted));
      spawn(() -> forwardAnswers(backend, client, muted));
    }
  }

  private static void forwardAnswers(Socket backend, Socket client, AtomicBoolean muted)
      throws IOException {
    try (client) {
      byte[] buffer = new byte[1 << 16];
      int length;
      while ((length = backend.getInputStream().read(buffer)) >= 0 && !muted.get()) {
        client.getOutputStream().write(buffer, 0, length);
      }
    }
  }

  private void forwardRequests(Socket client, Socket backend, AtomicBoolean muted)
      throws IOException {
    try (client;
        backend) {
      DataInputStream in = new DataInputStream(new BufferedInputStream(client.getInputStream()));
      OutputStream out = backend.getOutputStream();
      int startup = in.readInt();
      out.write(
          ByteBuffer.allocate(startup).putInt(startup).put(in.readNBytes(startup - 4)).array());
      LockSupport.parkNanos(firstDelay.toNanos());
      long unsynced = 0;
      boolean hasReceipt = false;
      while (true) {
        byte type = in.readByte();
        int length = in.readInt();
        byte[] body = in.readNBytes(length - 4);
        String sql = type == 'P' || type == 'Q' ? new String(body, UTF_8) : "";
        if (hasReceipt && !sql.isEmpty() && !sql.contains("_walfeed.receipts")) {
          hasReceipt = false;
          Cut how = cut.getAndSet(null);
          if (how == Cut.BEFORE_COMMIT) {
            return;
          }
          muted.set(how == Cut.AFTER_COMMIT);
        }
        hasReceipt |= sql.contains("INSERT INTO _walfeed.receipts");
        unsynced += 1 + length;
        // Sync, a simple query, and the end of a COPY.
        if (type == 'S' || type == 'Q' || type == 'c') {
          bytesBetweenSyncs.add(unsynced);
          unsynced = 0;
        }
        out.write(ByteBuffer.allocate(1 + length).put(type).putInt(length).put(body).array());
      }
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
