package io.walfeed.client;

import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.common.Tls;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.apache.thrift.TConfiguration;
import org.apache.thrift.transport.TTransport;
import org.apache.thrift.transport.TTransportException;

/**
 * Thrift's framed transport, without a frame buffer: each batch goes from the socket into an array
 * of its own. IoTDB's transport copies it once more, and takes its size limit from whichever
 * session the JVM opened first.
 */
final class FramedSocket extends TTransport {
  private final Socket socket;
  private DataInputStream in;
  private OutputStream out;
  private final ByteArrayOutputStream request = new ByteArrayOutputStream();
  private int leftInFrame;
  private ReadTimeout readTimeout;

  private FramedSocket(Socket socket, ReadTimeout readTimeout) throws IOException {
    this.socket = socket;
    this.in = inputOf(socket);
    this.out = socket.getOutputStream();
    this.readTimeout = readTimeout;
  }

  private DataInputStream inputOf(Socket layer) throws IOException {
    return new DataInputStream(new BufferedInputStream(new RetryingInput(layer.getInputStream())));
  }

  private interface SocketRead {
    int run() throws IOException;
  }

  /** Repeats a read that times out, for as long as the read timeout allows. */
  private int patiently(SocketRead read) throws IOException {
    socket.setSoTimeout(readTimeout.checkEveryMs());
    long startNanos = System.nanoTime();
    while (true) {
      try {
        return read.run();
      } catch (SocketTimeoutException e) {
        long waitedMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
        // The check pings the node and can take seconds, in which the answer may have come.
        if (!readTimeout.keepWaiting().test(waitedMs) && socket.getInputStream().available() == 0) {
          throw e;
        }
      }
    }
  }

  /** Makes the handshake. Closing goes on ending the connection beneath, which never blocks. */
  void startTls(SSLContext context, String host) throws IOException {
    SSLSocket tls = Tls.over(socket, context, host);
    patiently(
        () -> {
          tls.startHandshake();
          return 0;
        });
    in = inputOf(tls);
    out = tls.getOutputStream();
  }

  /** See {@link Tls#answersWithAlert}. The connection is useless afterwards. */
  boolean answersWithTlsAlert() throws IOException {
    return Tls.answersWithAlert(socket, in);
  }

  /** It sits below the buffer, where a read that timed out has consumed nothing. */
  private final class RetryingInput extends FilterInputStream {
    RetryingInput(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      return patiently(() -> super.read(into, offset, length));
    }
  }

  /** For the reads that follow. */
  void setReadTimeout(ReadTimeout readTimeout) {
    this.readTimeout = readTimeout;
  }

  static FramedSocket connect(InetSocketAddress address, int timeoutMs) throws IOException {
    Socket socket = new Socket();
    try {
      socket.setTcpNoDelay(true);
      socket.setKeepAlive(true);
      socket.connect(new InetSocketAddress(address.getHostString(), address.getPort()), timeoutMs);
      return new FramedSocket(socket, ReadTimeout.atMost(timeoutMs));
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  @Override
  public int read(byte[] into, int offset, int length) throws TTransportException {
    try {
      while (leftInFrame <= 0) {
        leftInFrame = in.readInt();
      }
      int read = in.read(into, offset, Math.min(length, leftInFrame));
      if (read < 0) {
        throw new EOFException();
      }
      leftInFrame -= read;
      return read;
    } catch (IOException e) {
      throw new TTransportException(NodeConnection.reasonOf(e), e);
    }
  }

  @Override
  public void write(byte[] from, int offset, int length) {
    request.write(from, offset, length);
  }

  @Override
  public void flush() throws TTransportException {
    ByteBuffer frame = ByteBuffer.allocate(Integer.BYTES + request.size());
    frame.putInt(request.size()).put(request.toByteArray());
    request.reset();
    try {
      out.write(frame.array());
    } catch (IOException e) {
      throw new TTransportException(e);
    }
  }

  @Override
  public void checkReadBytesAvailable(long bytes) throws TTransportException {
    if (bytes > leftInFrame) {
      throw new TTransportException("a value is longer than its frame");
    }
  }

  @Override
  public void updateKnownMessageSize(long size) {
    // The frame's own length is the limit.
  }

  @Override
  public TConfiguration getConfiguration() {
    return TConfiguration.DEFAULT;
  }

  @Override
  public boolean isOpen() {
    return !socket.isClosed();
  }

  @Override
  public void open() {
    // It is open from the start.
  }

  /** Any thread may call this, to end a read that is under way. */
  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      // Nothing more can be done with it.
    }
  }
}
