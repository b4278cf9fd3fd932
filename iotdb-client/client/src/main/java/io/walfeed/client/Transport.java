package io.walfeed.client;

import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** How bytes get to a DataNode and back. All of the client's I/O goes through this. */
interface Transport {
  /** IoTDB's status code and message, and the buffers of the reply. */
  record Response(int status, @Nullable String message, List<ByteBuffer> body) {}

  /**
   * How long a read waits.
   *
   * @param checkEveryMs how long it blocks at a time
   * @param keepWaiting is then given the milliseconds since the last byte. If it returns false, the
   *     read fails with {@link java.net.SocketTimeoutException}.
   */
  record ReadTimeout(int checkEveryMs, LongPredicate keepWaiting) {
    static ReadTimeout atMost(int timeoutMs) {
      return new ReadTimeout(timeoutMs, waitedMs -> false);
    }
  }

  /**
   * One connection. Answers come in the order of the requests. It is useless after an exception.
   */
  interface Channel extends AutoCloseable {
    Response logIn(String user, String password, ReadTimeout readTimeout) throws IOException;

    void send(RequestType type, ByteBuffer body) throws IOException;

    /** The answer to the oldest request that has none yet. */
    Response receive(ReadTimeout readTimeout) throws IOException;

    /** A call that needs no login, and that a running DataNode answers without taking a lock. */
    void ping(ReadTimeout readTimeout) throws IOException;

    boolean isOpen();

    /** Any thread may call this, to end a request that is under way. */
    @Override
    void close();
  }

  Channel connect(Dialing dialing, InetSocketAddress address, int timeoutMs) throws IOException;
}
