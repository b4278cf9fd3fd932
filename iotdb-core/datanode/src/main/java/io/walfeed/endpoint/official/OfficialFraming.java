package io.walfeed.endpoint.official;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.queue.QueueContext;
import io.walfeed.transcode.EncodedBatch;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The replies that IoTDB's own consumers read, in each {@link ConsumerDialect}.
 *
 * <pre>
 * message   = short type, payload, commit context
 * TABLETS   = [CURRENT: int 1, str database], int n, tablet*, int next
 * FILE_SEAL = str file, long length, [CURRENT: str database]
 * heartbeat = topics, int n, (int node, str host, int port)*, int m, str topic*
 * </pre>
 *
 * A null database means the tree model. In a message's last piece, {@code next} is minus the number
 * of its tablets. No method moves a buffer that it is given.
 */
public final class OfficialFraming {
  /** What {@link #tablets} needs around a payload. */
  public static final QueueContext.FramingRoom ROOM =
      new QueueContext.FramingRoom(OfficialFraming::headRoom, OfficialFraming::tailRoom);

  private static final short TABLETS = 1;
  private static final short FILE_SEAL = 4;

  private OfficialFraming() {}

  /** The bytes before a payload, in any dialect. */
  static int headRoom(String database) {
    return Short.BYTES + 3 * Integer.BYTES + database.getBytes(UTF_8).length;
  }

  static int tailRoom(String topic, String group) {
    int names = topic.getBytes(UTF_8).length + group.getBytes(UTF_8).length;
    return 5 * Integer.BYTES + Long.BYTES + names;
  }

  /**
   * One whole message, framed in the payload's own array. Framing the payload again overwrites the
   * earlier result, so that must not be on its way to a consumer any more.
   */
  public static ByteBuffer tablets(
      EncodedBatch payload,
      ConsumerDialect dialect,
      @Nullable String tableDatabase,
      CommitContext context) {
    if (payload.isEmpty()) {
      throw new IllegalArgumentException("a message needs at least one tablet");
    }
    MessageOutput before = new MessageOutput().putShort(TABLETS);
    if (dialect == ConsumerDialect.CURRENT) {
      before.putInt(1).putString(tableDatabase);
    }
    ByteBuffer head = before.putInt(payload.items()).finish();
    MessageOutput after = new MessageOutput().putInt(-payload.items());
    context.write(after);
    ByteBuffer tail = after.finish();

    byte[] bytes = payload.bytes();
    int start = payload.start() - head.remaining();
    if (start < 0 || tail.remaining() > bytes.length - payload.end()) {
      throw new IllegalArgumentException("the payload has no room for its framing");
    }
    int length = head.remaining() + payload.length() + tail.remaining();
    head.get(bytes, start, head.remaining());
    tail.get(bytes, payload.end(), tail.remaining());
    return ByteBuffer.wrap(bytes, start, length).slice();
  }

  /** Adds the parts that later consumers expect to IoTDB's reply to a heartbeat. */
  public static ByteBuffer heartbeat(
      ByteBuffer stockBody, HeartbeatForm form, List<DataNodeInfo> nodes) {
    if (form == HeartbeatForm.WHOLE) {
      return stockBody.duplicate();
    }
    MessageOutput out = new MessageOutput();
    if (stockBody.hasRemaining()) {
      out.putAll(stockBody);
    } else {
      out.putInt(0);
    }
    if (form == HeartbeatForm.TOPICS) {
      out.putInt(nodes.size());
      for (DataNodeInfo node : nodes) {
        out.putInt(node.id()).putString(node.host()).putInt(node.port());
      }
    }
    int topicsToUnsubscribe = 0;
    return out.putInt(topicsToUnsubscribe).finish();
  }

  /** Converts a stock topic's message from the LEGACY dialect to the CURRENT one. */
  public static ByteBuffer upgrade(ByteBuffer stockPollMessage, @Nullable String tableDatabase) {
    MessageInput in = new MessageInput(stockPollMessage, "poll message");
    short type = in.readShort();
    MessageOutput out = new MessageOutput().putShort(type);
    if (type == TABLETS) {
      out.putInt(1).putString(tableDatabase).putInt(in.readCount(1, Integer.MAX_VALUE));
    } else if (type == FILE_SEAL) {
      out.putString(in.readString()).putLong(in.readLong()).putString(tableDatabase);
    } else {
      return stockPollMessage.duplicate();
    }
    return out.putAll(in.rest()).finish();
  }

  /** Compares the names in a message's commit context, which is read from the end. */
  static boolean isOfTopic(ByteBuffer message, String topic, String group) {
    byte[] name = topic.getBytes(UTF_8);
    int at =
        message.limit() - Long.BYTES - group.getBytes(UTF_8).length - Integer.BYTES - name.length;
    return at - Integer.BYTES >= message.position()
        && message.getInt(at - Integer.BYTES) == name.length
        && message.slice(at, name.length).equals(ByteBuffer.wrap(name));
  }
}
