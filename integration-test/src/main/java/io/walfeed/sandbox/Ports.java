package io.walfeed.sandbox;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Chooses ports that stay free while their owner is down.
 *
 * <p>They lie below every common ephemeral range, so no outgoing connection can take one. A claim
 * file in the temporary folder keeps other sandboxes off a port for as long as its owner's folder
 * exists.
 */
public final class Ports {
  private static final int FIRST = 12_000;
  private static final int END = 32_000;
  private static final int ATTEMPTS = 1_000;

  private Ports() {}

  /** Claims a free port for as long as the folder {@code owner} exists. */
  public static synchronized int claim(Path owner) {
    Path claims =
        Path.of(
            System.getProperty("java.io.tmpdir"),
            "walfeed-ports-" + System.getProperty("user.name"));
    try {
      Files.createDirectories(claims);
      try (FileChannel lock =
          FileChannel.open(
              claims.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
        lock.lock();
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
          int port = ThreadLocalRandom.current().nextInt(FIRST, END);
          Path claim = claims.resolve(Integer.toString(port));
          boolean claimed = Files.exists(claim) && Files.exists(Path.of(Files.readString(claim)));
          if (!claimed && isFree(port)) {
            Files.writeString(claim, owner.toAbsolutePath().toString());
            return port;
          }
        }
      }
    } catch (IOException e) {
      throw new SandboxException("Cannot claim a port in " + claims, e);
    }
    throw new SandboxException("Found no free port between " + FIRST + " and " + END);
  }

  /** Tries the wildcard address, because IoTDB binds that whatever it is told. */
  static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket()) {
      socket.setReuseAddress(true);
      socket.bind(new InetSocketAddress(port));
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
