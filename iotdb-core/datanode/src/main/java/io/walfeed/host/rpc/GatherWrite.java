package io.walfeed.host.rpc;

import io.walfeed.endpoint.ReplyMemory;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.rpc.AutoScalingBufferWriteTransport;
import org.apache.iotdb.rpc.TElasticFramedTransport;
import org.apache.iotdb.rpc.TimeoutChangeableTFastFramedTransport;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.TTransport;
import org.apache.thrift.transport.TTransportException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes a reply's batches to the socket straight from their arrays. IoTDB would first copy the
 * whole frame into a buffer that never shrinks, one for each connection and outside the memory
 * budget. The bytes on the wire are the same, and IoTDB writes every other frame itself. This also
 * tells the broker how far the write has got.
 */
public final class GatherWrite {
  /** A smaller array is not worth a system call of its own. */
  static final int SMALLEST_BYTES = 32 << 10;

  /** Once IoTDB's buffer holds this much, smaller arrays are not copied to it either. */
  private static final int MOST_BUFFERED_BYTES = 128 << 10;

  /** The JDK writes no more than this in one system call anyway. */
  private static final int STEP_BYTES = 128 << 10;

  /** Those that send what is written unchanged. A DataNode's connections have the second. */
  private static final Set<Class<?>> PLAIN_TRANSPORTS =
      Set.of(TElasticFramedTransport.class, TimeoutChangeableTFastFramedTransport.class);

  private static final Logger LOG = LoggerFactory.getLogger(GatherWrite.class);

  private static final ThreadLocal<@Nullable GatherWrite> REPLY = new ThreadLocal<>();

  /** Bytes to write at that index of what IoTDB has buffered. */
  private record DeferredBytes(int index, byte[] array, int start, int length) {}

  private final Set<byte[]> arrays = Collections.newSetFromMap(new IdentityHashMap<>());
  private final List<DeferredBytes> pieces = new ArrayList<>();

  private final ReplyMemory outgoing;

  private GatherWrite(ReplyMemory outgoing) {
    this.outgoing = outgoing;
  }

  /** These buffers are about to be written on this thread, and will not change before the flush. */
  static void expect(List<ByteBuffer> body, ReplyMemory outgoing) {
    GatherWrite reply = new GatherWrite(outgoing);
    body.stream().filter(ByteBuffer::hasArray).forEach(buffer -> reply.arrays.add(buffer.array()));
    REPLY.set(reply);
  }

  static void forget() {
    REPLY.remove();
  }

  /** True if {@link #flush} will write the bytes. Never so if the transport compresses. */
  public static boolean defer(Object transport, int index, byte[] array, int start, int length) {
    GatherWrite reply = REPLY.get();
    return reply != null
        && PLAIN_TRANSPORTS.contains(transport.getClass())
        && reply.arrays.contains(array)
        && reply.pieces.add(new DeferredBytes(index, array, start, length));
  }

  /** Writes the frame. False if it is not the agent's reply, so that IoTDB must write it. */
  public static boolean flush(AutoScalingBufferWriteTransport buffered, TTransport socket)
      throws TTransportException {
    GatherWrite reply = REPLY.get();
    if (reply == null) {
      return false;
    }
    try {
      writing(socket);
      reply.write(buffered, socket);
      return true;
    } finally {
      written();
    }
  }

  private void write(AutoScalingBufferWriteTransport buffered, TTransport socket)
      throws TTransportException {
    int end = buffered.getPos();
    buffered.reset();
    int length = end + pieces.stream().mapToInt(DeferredBytes::length).sum();
    socket.write(ByteBuffer.allocate(Integer.BYTES).putInt(length).array());
    int index = 0;
    for (DeferredBytes piece : pieces) {
      socket.write(buffered.getBuffer(), index, piece.index - index);
      for (int done = 0; done < piece.length; done += STEP_BYTES) {
        socket.write(piece.array, piece.start + done, Math.min(STEP_BYTES, piece.length - done));
        outgoing.progressed();
      }
      index = piece.index;
    }
    socket.write(buffered.getBuffer(), index, end - index);
    socket.flush();
  }

  public static void writing(TTransport socket) {
    GatherWrite reply = REPLY.get();
    if (reply != null) {
      reply.outgoing.writing(() -> abort(socket));
    }
  }

  public static void written() {
    GatherWrite reply = REPLY.get();
    if (reply != null) {
      REPLY.remove();
      reply.outgoing.release();
    }
  }

  /**
   * Resets the socket. Closing the transport would wait for the blocked write, and so would closing
   * a TLS socket with linger on.
   */
  private static void abort(TTransport transport) {
    try {
      if (transport instanceof TSocket thrift && thrift.getSocket() != null) {
        Socket socket = thrift.getSocket();
        socket.setSoLinger(true, 0);
        socket.close();
      }
    } catch (IOException e) {
      LOG.debug("Walfeed: the connection was closed already", e);
    }
  }

  public static final class BeforeWrite {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static boolean enter(
        @Advice.This Object transport,
        @Advice.FieldValue("writeBuffer") AutoScalingBufferWriteTransport buffered,
        @Advice.Argument(0) byte[] array,
        @Advice.Argument(1) int start,
        @Advice.Argument(2) int length) {
      return (length >= SMALLEST_BYTES || buffered.getPos() >= MOST_BUFFERED_BYTES)
          && defer(transport, buffered.getPos(), array, start, length);
    }
  }

  public static final class BeforeFlush {
    /** A socket's failure is not suppressed: the host expects it of this method. */
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class)
    static boolean enter(
        @Advice.FieldValue("writeBuffer") AutoScalingBufferWriteTransport buffered,
        @Advice.FieldValue("underlying") TTransport socket)
        throws TTransportException {
      return flush(buffered, socket);
    }
  }

  public static final class AroundCompressedFlush {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.FieldValue("underlying") TTransport socket) {
      writing(socket);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      written();
    }
  }
}
