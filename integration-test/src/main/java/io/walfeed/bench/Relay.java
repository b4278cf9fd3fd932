package io.walfeed.bench;

import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A free port on loopback. Each connection to it is paired with one to a DataNode. */
final class Relay implements AutoCloseable {
  /** Carries a pair's bytes until one side ends, or its thread is interrupted. */
  @FunctionalInterface
  interface Carrier {
    void carry(SocketChannel client, SocketChannel server) throws Exception;
  }

  private final ServerSocketChannel listener = ServerSocketChannel.open();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  Relay() throws IOException {
    listener.bind(new InetSocketAddress(Sandbox.HOST, 0));
  }

  void start(int serverPort, Carrier carrier) {
    inBackground(
        () -> {
          while (true) {
            SocketChannel client = listener.accept();
            inBackground(() -> serve(client, serverPort, carrier));
          }
        });
  }

  private static boolean serve(SocketChannel client, int port, Carrier carrier) throws Exception {
    try (client;
        SocketChannel server = SocketChannel.open(new InetSocketAddress(Sandbox.HOST, port))) {
      client.setOption(StandardSocketOptions.TCP_NODELAY, true);
      server.setOption(StandardSocketOptions.TCP_NODELAY, true);
      carrier.carry(client, server);
      return true;
    }
  }

  /** A failure is not reported here: it closes a connection, and so reaches the consumer. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void inBackground(Callable<?> work) {
    threads.submit(work);
  }

  int port() {
    return listener.socket().getLocalPort();
  }

  @Override
  public void close() throws IOException {
    threads.shutdownNow();
    listener.close();
  }
}
