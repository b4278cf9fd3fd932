package io.walfeed.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * A way to a DataNode with a limited rate and a delay. All connections share the rate. It loses
 * nothing, and stands for a TCP whose window is large enough.
 */
final class SlowLink implements AutoCloseable {
  private static final int PACKET_BYTES = 16 << 10;

  /** How much waits before the link, as in a router. A sender is held back beyond that. */
  private static final long QUEUE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** An empty one ends the connection. */
  private record Packet(ByteBuffer bytes, long dueNanos) {}

  private final Relay relay = new Relay();
  private final long bitsPerSecond;
  private final long delayNanos;
  private final Direction up = new Direction();
  private final Direction down = new Direction();

  private final class Direction {
    private long freeAtNanos = System.nanoTime();
    private long bytes;

    /** Returns when the last of those bytes will have been sent. */
    synchronized long send(int count) {
      bytes += count;
      freeAtNanos =
          Math.max(freeAtNanos, System.nanoTime()) + count * 8_000_000_000L / bitsPerSecond;
      return freeAtNanos;
    }

    synchronized long bytes() {
      return bytes;
    }
  }

  SlowLink(int dataNodePort, long bitsPerSecond, Duration roundTrip) throws IOException {
    this.bitsPerSecond = bitsPerSecond;
    this.delayNanos = roundTrip.toNanos() / 2;
    relay.start(
        dataNodePort,
        (client, server) -> {
          relay.inBackground(() -> carry(server, client, down));
          carry(client, server, up);
        });
  }

  int port() {
    return relay.port();
  }

  /** All that the DataNode has sent through it. */
  long bytesToClients() {
    return down.bytes();
  }

  private boolean carry(SocketChannel from, SocketChannel to, Direction direction)
      throws IOException, InterruptedException {
    BlockingQueue<Packet> underWay = new LinkedBlockingQueue<>();
    relay.inBackground(() -> receive(from, direction, underWay));
    try (to) {
      for (Packet packet = underWay.take(); packet.bytes.hasRemaining(); packet = underWay.take()) {
        sleepUntil(packet.dueNanos);
        to.write(packet.bytes);
      }
    }
    return true;
  }

  private boolean receive(SocketChannel from, Direction direction, BlockingQueue<Packet> into)
      throws IOException, InterruptedException {
    try {
      ByteBuffer bytes = ByteBuffer.allocate(PACKET_BYTES);
      while (from.read(bytes) > 0) {
        long sentNanos = direction.send(bytes.position());
        into.add(new Packet(bytes.flip(), sentNanos + delayNanos));
        sleepUntil(sentNanos - QUEUE_NANOS);
        bytes = ByteBuffer.allocate(PACKET_BYTES);
      }
      return true;
    } finally {
      into.add(new Packet(ByteBuffer.allocate(0), 0));
    }
  }

  private static void sleepUntil(long nanos) throws InterruptedException {
    TimeUnit.NANOSECONDS.sleep(nanos - System.nanoTime());
  }

  @Override
  public void close() throws IOException {
    relay.close();
  }
}
