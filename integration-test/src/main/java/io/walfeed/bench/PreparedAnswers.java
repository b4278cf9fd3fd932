package io.walfeed.bench;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeRequestType;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TMessage;
import org.apache.thrift.transport.TMemoryInputTransport;
import org.jspecify.annotations.Nullable;

/**
 * A server that does no work. It records a DataNode's answers to one consumer's polls and commits,
 * and then gives them again, from memory outside the heap. Other requests go to the DataNode.
 */
final class PreparedAnswers implements AutoCloseable {
  private static final short POLL = PipeSubscribeRequestType.POLL.getType();
  private static final short COMMIT = PipeSubscribeRequestType.COMMIT.getType();
  private static final short OTHER = -1;
  private static final String METHOD = "pipeSubscribe";

  /** After the frame's length, the protocol's version, and the method's name with its length. */
  private static final int SEQUENCE_AT = 3 * Integer.BYTES + METHOD.length();

  /** A shorter answer to a poll has no rows. It would make the consumer sleep. */
  private static final int SHORTEST_WITH_ROWS = 256;

  private final Relay relay = new Relay();
  private final Map<Short, List<ByteBuffer>> recorded =
      Map.of(POLL, new ArrayList<>(), COMMIT, new ArrayList<>());
  private final Map<Short, Iterator<ByteBuffer>> playing = new HashMap<>();

  PreparedAnswers(int dataNodePort) throws IOException {
    relay.start(dataNodePort, this::carry);
  }

  int port() {
    return relay.port();
  }

  /** The recorded answers to polls, as they were on the wire. */
  synchronized List<ByteBuffer> polls() {
    return List.copyOf(Objects.requireNonNull(recorded.get(POLL)));
  }

  /** Ends the recording. */
  synchronized void playFromStart() {
    recorded.forEach((type, answers) -> playing.put(type, answers.iterator()));
  }

  private void carry(SocketChannel client, SocketChannel server) throws IOException, TException {
    while (true) {
      ByteBuffer request = readFrame(client);
      short type = typeOf(request);
      ByteBuffer answer = nextPrepared(type);
      if (answer == null) {
        server.write(request);
        answer = readFrame(server);
        record(type, answer);
      } else {
        answer.putInt(SEQUENCE_AT, request.getInt(SEQUENCE_AT));
      }
      client.write(answer.duplicate());
    }
  }

  private synchronized @Nullable ByteBuffer nextPrepared(short type) {
    Iterator<ByteBuffer> answers = playing.get(type);
    return answers != null && answers.hasNext() ? answers.next() : null;
  }

  private synchronized void record(short type, ByteBuffer answer) {
    List<ByteBuffer> answers = recorded.get(type);
    if (answers != null
        && playing.isEmpty()
        && (type == COMMIT || answer.remaining() >= SHORTEST_WITH_ROWS)) {
      answers.add(ByteBuffer.allocateDirect(answer.remaining()).put(answer.duplicate()).flip());
    }
  }

  private static short typeOf(ByteBuffer frame) throws TException {
    TBinaryProtocol in =
        new TBinaryProtocol(
            new TMemoryInputTransport(frame.array(), Integer.BYTES, frame.limit() - Integer.BYTES));
    TMessage message = in.readMessageBegin();
    if (!message.name.equals(METHOD)) {
      return OTHER;
    }
    IClientRPCService.pipeSubscribe_args call = new IClientRPCService.pipeSubscribe_args();
    call.read(in);
    return call.getReq().getType();
  }

  /** With its length. */
  private static ByteBuffer readFrame(SocketChannel from) throws IOException {
    int length = fill(ByteBuffer.allocate(Integer.BYTES), from).getInt();
    return fill(ByteBuffer.allocate(Integer.BYTES + length).putInt(length), from);
  }

  static ByteBuffer fill(ByteBuffer buffer, SocketChannel from) throws IOException {
    while (buffer.hasRemaining()) {
      if (from.read(buffer) < 0) {
        throw new EOFException();
      }
    }
    return buffer.flip();
  }

  @Override
  public void close() throws IOException {
    relay.close();
  }
}
