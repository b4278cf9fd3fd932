package io.walfeed.endpoint.official;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.protocol.Replies;
import io.walfeed.transcode.ConsumerDialect;
import io.walfeed.transcode.Payload;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The replies that IoTDB's own consumers read, in each {@link ConsumerDialect}'s dialect.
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
  private static final short TABLETS = 1;
  private static final short FILE_SEAL = 4;

  private OfficialFraming() {}

  /** What {@link #tablets} needs before a payload, for any generation. */
  public static int headRoom(String database) {
    return Short.BYTES + 3 * Integer.BYTES + database.getBytes(UTF_8).length;
  }

  /** What {@link #tablets} needs after a payload. */
  public static int tailRoom(String topic, String group) {
    int names = topic.getBytes(UTF_8).length + group.getBytes(UTF_8).length;
    return 5 * Integer.BYTES + Long.BYTES + names;
  }

  /**
   * One whole message, framed in the payload's own array. Framing the payload again overwrites the
   * earlier result, so that must not be on its way to a consumer any more.
   */
  public static ByteBuffer tablets(
      Payload payload,
      ConsumerDialect generation,
      @Nullable String tableDatabase,
      CommitContext context) {
    if (payload.isEmpty()) {
      throw new IllegalArgumentException("a message needs at least one tablet");
    }
    MessageOutput before = new MessageOutput().putShort(TABLETS);
    if (generation == ConsumerDialect.CURRENT) {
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

  /** The host's reply to a heartbeat, with the parts that later consumers expect. */
  public static ByteBuffer heartbeat(
      ByteBuffer stockBody, HeartbeatForm form, List<Replies.Node> nodes) {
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
      for (Replies.Node node : nodes) {
        out.putInt(node.id()).putString(node.host()).putInt(node.port());
      }
    }
    int topicsToUnsubscribe = 0;
    return out.putInt(topicsToUnsubscribe).finish();
  }

  /** A message that the host made for a stock topic, as a current consumer reads it. */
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
}
