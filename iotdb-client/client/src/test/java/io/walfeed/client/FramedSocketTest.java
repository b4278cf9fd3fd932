package io.walfeed.client;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import org.apache.thrift.transport.TTransportException;
import org.junit.Test;

public class FramedSocketTest {
  @Test
  public void aReadGoesOnWhereItWaitedUntilPatienceEnds() throws Exception {
    ByteBuffer frame = ByteBuffer.wrap(new byte[] {0, 0, 0, 3, 7, 8, 9});
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        FramedSocket socket =
            FramedSocket.connect((InetSocketAddress) server.getLocalSocketAddress(), 60_000);
        Socket peer = server.accept()) {
      // Each byte, also of the frame's length, comes only after a wait has run out.
      peer.setTcpNoDelay(true);
      socket.setReadTimeout(new Transport.ReadTimeout(50, waitedMs -> sendNextByte(frame, peer)));
      byte[] read = new byte[3];
      socket.readAll(read, 0, read.length);
      assertArrayEquals(new byte[] {7, 8, 9}, read);
      socket.setReadTimeout(Transport.ReadTimeout.atMost(1));
      TTransportException failure =
          assertThrows(TTransportException.class, () -> socket.read(read, 0, 1));
      assertTrue(failure.getCause() instanceof SocketTimeoutException);
    }
  }

  private static boolean sendNextByte(ByteBuffer frame, Socket peer) {
    try {
      if (frame.hasRemaining()) {
        peer.getOutputStream().write(frame.get());
      }
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
