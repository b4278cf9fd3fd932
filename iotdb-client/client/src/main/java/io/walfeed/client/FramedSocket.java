package io.walfeed.client;

import io.walfeed.client.Transport.ReadTimeout;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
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
  private final DataInputStream in;
  private final ByteArrayOutputStream request = new ByteArrayOutputStream();
  private int leftInFrame;
  private ReadTimeout readTimeout;

  private FramedSocket(Socket socket, ReadTimeout readTimeout) throws IOException {
    this.socket = socket;
    this.in =
        new DataInputStream(new BufferedInputStream(new RetryingInput(socket.getInputStream())));
    this.readTimeout = readTimeout;
  }

  /**
   * Repeats a read that times out. It sits below the buffer, where such a read has consumed
   * nothing.
   */
  private final class RetryingInput extends FilterInputStream {
    RetryingInput(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      socket.setSoTimeout(readTimeout.checkEveryMs());
      long startNanos = System.nanoTime();
      while (true) {
        try {
          return super.read(into, offset, length);
        } catch (SocketTimeoutException e) {
          long waitedMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
          // The check pings the node and can take seconds, in which the answer may have come.
          if (!readTimeout.keepWaiting().test(waitedMs) && available() == 0) {
            throw e;
          }
        }
      }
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
      throw new TTransportException(e);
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
      socket.getOutputStream().write(frame.array());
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
