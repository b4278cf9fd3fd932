package io.walfeed.host;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.rpc.AutoScalingBufferWriteTransport;
import org.apache.iotdb.rpc.TElasticFramedTransport;
import org.apache.thrift.transport.TTransport;
import org.apache.thrift.transport.TTransportException;
import org.jspecify.annotations.Nullable;

/**
 * Sends a reply's batches from their own arrays. The host would first copy the whole frame into a
 * buffer that each connection keeps at its largest size, outside our memory budget. The bytes on
 * the wire are the same, and every other frame is written by the host.
 */
public final class GatherWrite {
  /** A smaller array is not worth a system call of its own. */
  static final int SMALLEST_BYTES = 32 << 10;

  private static final ThreadLocal<@Nullable GatherWrite> REPLY = new ThreadLocal<>();

  /** Belongs at that index among the bytes that the host has buffered. */
  private record Piece(int index, byte[] array, int start, int length) {}

  private final Set<byte[]> arrays = Collections.newSetFromMap(new IdentityHashMap<>());
  private final List<Piece> pieces = new ArrayList<>();

  private GatherWrite() {}

  /** These buffers are about to be written on this thread, and will not change before the flush. */
  static void expect(List<ByteBuffer> body) {
    GatherWrite reply = new GatherWrite();
    body.stream().filter(ByteBuffer::hasArray).forEach(buffer -> reply.arrays.add(buffer.array()));
    REPLY.set(reply);
  }

  static void forget() {
    REPLY.remove();
  }

  /** A subclass compresses its frames, so it needs them whole. */
  public static boolean defer(Object transport, int index, byte[] array, int start, int length) {
    GatherWrite reply = REPLY.get();
    return reply != null
        && transport.getClass() == TElasticFramedTransport.class
        && reply.arrays.contains(array)
        && reply.pieces.add(new Piece(index, array, start, length));
  }

  /** False if nothing was deferred. */
  public static boolean flush(AutoScalingBufferWriteTransport buffered, TTransport socket)
      throws TTransportException {
    GatherWrite reply = REPLY.get();
    if (reply == null) {
      return false;
    }
    REPLY.remove();
    if (reply.pieces.isEmpty()) {
      return false;
    }
    int end = buffered.getPos();
    buffered.reset();
    int length = end + reply.pieces.stream().mapToInt(Piece::length).sum();
    socket.write(ByteBuffer.allocate(Integer.BYTES).putInt(length).array());
    int index = 0;
    for (Piece piece : reply.pieces) {
      socket.write(buffered.getBuffer(), index, piece.index - index);
      socket.write(piece.array, piece.start, piece.length);
      index = piece.index;
    }
    socket.write(buffered.getBuffer(), index, end - index);
    socket.flush();
    return true;
  }

  static final class Write {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static boolean enter(
        @Advice.This Object transport,
        @Advice.FieldValue("writeBuffer") AutoScalingBufferWriteTransport buffered,
        @Advice.Argument(0) byte[] array,
        @Advice.Argument(1) int start,
        @Advice.Argument(2) int length) {
      return length >= SMALLEST_BYTES && defer(transport, buffered.getPos(), array, start, length);
    }
  }

  static final class Flush {
    /** A socket's failure is not suppressed: the host expects it of this method. */
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class)
    static boolean enter(
        @Advice.FieldValue("writeBuffer") AutoScalingBufferWriteTransport buffered,
        @Advice.FieldValue("underlying") TTransport socket)
        throws TTransportException {
      return flush(buffered, socket);
    }
  }
}
