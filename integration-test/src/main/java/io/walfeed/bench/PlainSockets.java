package io.walfeed.bench;

import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Writes the same messages to several sockets, from outside the heap. No server can do less. */
final class PlainSockets {
  private PlainSockets() {}

  /** Another thread reads and discards them. The CPU time is the writing thread's. */
  static Pass measure(List<ByteBuffer> messages, int sockets, long points) throws Exception {
    List<SocketChannel> writers = new ArrayList<>();
    List<SocketChannel> readers = new ArrayList<>();
    try (ServerSocketChannel listener = ServerSocketChannel.open()) {
      listener.bind(new InetSocketAddress(Sandbox.HOST, 0));
      while (writers.size() < sockets) {
        readers.add(SocketChannel.open(listener.getLocalAddress()));
        writers.add(listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true));
      }
      FutureTask<Long> reading = new FutureTask<>(() -> read(messages, readers));
      new Thread(reading, "plain-reader").start();
      long cpu = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
      long start = System.nanoTime();
      long bytes = 0;
      for (ByteBuffer message : messages) {
        for (SocketChannel writer : writers) {
          bytes += writer.write(message.duplicate());
        }
      }
      cpu = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - cpu;
      if (reading.get() != bytes || bytes < sockets * points * Double.BYTES) {
        throw new IllegalStateException("Wrong data: " + bytes + " bytes were written");
      }
      return new Pass(points, (System.nanoTime() - start) / 1e9, cpu / 1e9);
    } finally {
      readers.addAll(writers);
      for (SocketChannel channel : readers) {
        channel.close();
      }
    }
  }

  private static long read(List<ByteBuffer> messages, List<SocketChannel> readers)
      throws IOException {
    int longest = messages.stream().mapToInt(ByteBuffer::remaining).max().orElse(0);
    ByteBuffer into = ByteBuffer.allocateDirect(longest);
    long bytes = 0;
    for (ByteBuffer message : messages) {
      for (SocketChannel reader : readers) {
        bytes += PreparedAnswers.fill(into.clear().limit(message.remaining()), reader).remaining();
      }
    }
    return bytes;
  }
}
