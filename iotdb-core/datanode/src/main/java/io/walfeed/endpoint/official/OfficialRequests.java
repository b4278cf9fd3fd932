package io.walfeed.endpoint.official;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The request bodies of IoTDB's own consumers, which are the same in every {@link ConsumerDialect}.
 * A parser does not move its buffer, and throws {@link IllegalArgumentException} for a bad one. As
 * on the host, an empty handshake, subscribe or commit lists nothing.
 */
public final class OfficialRequests {
  private static final short POLL = 0;
  private static final short POLL_FILE = 1;
  private static final short POLL_TABLETS = 2;
  private static final byte STRING_TAG = 6;

  // Parsed objects take many times their bytes, and IoTDB accepts requests of half a gigabyte.
  private static final int MAX_ATTRIBUTES = 1 << 10;
  private static final int MAX_TOPICS = 1 << 14;
  private static final int MAX_CONTEXTS = 1 << 17;
  private static final int MAX_REQUEST_BYTES = 1 << 20;
  private static final int MAX_HANDSHAKE_BYTES = 64 << 10;
  private static final int MAX_COMMIT_BYTES = 16 << 20;

  private OfficialRequests() {}

  /** A request for new messages. */
  public record Poll(Set<String> topics, long timeoutMs, long maxBytes) {}

  /** An ACK or a NACK of messages. */
  public record Commit(List<CommitContext> contexts, boolean nack) {}

  /** The consumer's attributes, in a map that the caller may change. */
  public static Map<String, @Nullable String> handshake(ByteBuffer body) {
    MessageInput in = open(body, "handshake request", MAX_HANDSHAKE_BYTES);
    Map<String, @Nullable String> attributes = new LinkedHashMap<>();
    for (int left = in.isAtEnd() ? 0 : in.readCount(8, MAX_ATTRIBUTES); left > 0; left--) {
      attributes.put(in.readString(), in.readNullableString());
    }
    return attributes;
  }

  public static ByteBuffer handshake(Map<String, @Nullable String> attributes) {
    MessageOutput out = new MessageOutput().putInt(attributes.size());
    attributes.forEach((key, value) -> out.putString(key).putString(value));
    return out.finish();
  }

  /** The body of a subscribe or an unsubscribe. */
  public static Set<String> topics(ByteBuffer body) {
    MessageInput in = open(body, "list of topics", MAX_REQUEST_BYTES);
    return in.isAtEnd() ? new LinkedHashSet<>() : readTopics(in);
  }

  /** Null if the request asks for the next piece of a message, which only stock topics have. */
  public static @Nullable Poll poll(ByteBuffer body) {
    MessageInput in = open(body, "poll request", MAX_REQUEST_BYTES);
    short type = in.readShort();
    return switch (type) {
      case POLL -> new Poll(readTopics(in), in.readLong(), in.readLong());
      case POLL_FILE, POLL_TABLETS -> {
        // IoTDB's parser trusts every length, so a request is checked here before it is forwarded.
        CommitContext.read(in);
        in.skip((type == POLL_FILE ? Long.BYTES : Integer.BYTES) + 2 * Long.BYTES);
        yield null;
      }
      default -> throw in.malformed("unknown type " + type);
    };
  }

  public static ByteBuffer poll(Poll poll) {
    MessageOutput out = new MessageOutput().putShort(POLL).putInt(poll.topics().size());
    poll.topics().forEach(topic -> out.putByte(STRING_TAG).putString(topic));
    return out.putLong(poll.timeoutMs()).putLong(poll.maxBytes()).finish();
  }

  public static Commit commit(ByteBuffer body) {
    MessageInput in = open(body, "commit request", MAX_COMMIT_BYTES);
    List<CommitContext> contexts = new ArrayList<>();
    if (in.isAtEnd()) {
      return new Commit(contexts, false);
    }
    for (int left = in.readCount(24, MAX_CONTEXTS); left > 0; left--) {
      contexts.add(CommitContext.read(in));
    }
    return new Commit(contexts, in.readByte() == 1);
  }

  public static ByteBuffer commit(Commit commit) {
    MessageOutput out = new MessageOutput().putInt(commit.contexts().size());
    commit.contexts().forEach(context -> context.write(out));
    return out.putByte(commit.nack() ? 1 : 0).finish();
  }

  private static MessageInput open(ByteBuffer body, String what, int maxBytes) {
    MessageInput in = new MessageInput(body, what);
    if (body.remaining() > maxBytes) {
      throw in.malformed("it has " + body.remaining() + " bytes, over " + maxBytes);
    }
    return in;
  }

  private static Set<String> readTopics(MessageInput in) {
    Set<String> topics = new LinkedHashSet<>();
    for (int left = in.readCount(5, MAX_TOPICS); left > 0; left--) {
      if (in.readByte() != STRING_TAG) {
        throw in.malformed("a topic's name is not a string");
      }
      topics.add(in.readString());
    }
    return topics;
  }
}
