package io.walfeed.replay.postgres;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;

/**
 * Makes the JDBC driver's sockets; the driver loads it by name. Without a linger time, closing a
 * TLS socket waits for a thread that is stuck writing to it, so a connection to a frozen server
 * could not be aborted.
 */
public final class AbortableSocketFactory extends SocketFactory {
  private static final int LINGER_SECONDS = 1;

  private static Socket lingering(Socket socket) throws IOException {
    socket.setSoLinger(true, LINGER_SECONDS);
    return socket;
  }

  @Override
  public Socket createSocket() throws IOException {
    return lingering(new Socket());
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    return lingering(new Socket(host, port));
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    return lingering(new Socket(host, port));
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort)
      throws IOException {
    return lingering(new Socket(host, port, local, localPort));
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort)
      throws IOException {
    return lingering(new Socket(host, port, local, localPort));
  }
}
