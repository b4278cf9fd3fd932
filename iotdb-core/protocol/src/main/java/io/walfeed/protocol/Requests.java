package io.walfeed.protocol;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The bodies of our requests. */
public final class Requests {
  private Requests() {}

  /** A message with no fields. */
  public record Empty() {}

  /**
   * Asks for a topic's streams. Their ends lie after every write acknowledged before the request.
   *
   * @param group adds that group's progress; fails with UNKNOWN_GROUP if there is no such group
   */
  public record Describe(String topic, @Nullable String group) {
    public Describe {
      requireNonNull(topic, "topic is missing");
    }
  }

  /**
   * Makes this connection a member, in place of what it was before. A group that is new to a topic
   * is created on every DataNode, at the end of each stream; that alone needs all of them up.
   *
   * <p>A stream goes to one member at a time. When a member leaves, its streams go on from what was
   * committed.
   *
   * @param temporary the group exists on this DataNode only, in memory, while it has a member
   * @param features the client's; see {@link Feature}. The first release sends none.
   */
  public record Join(
      String group, String member, List<String> topics, boolean temporary, List<String> features) {
    /** With all the features of this release. */
    public Join(String group, String member, List<String> topics, boolean temporary) {
      this(group, member, topics, temporary, Feature.allNames());
    }

    public Join {
      features = features == null ? List.of() : List.copyOf(features);
      requireNonNull(group, "group is missing");
      requireNonNull(member, "member is missing");
      topics = List.copyOf(requireNonNull(topics, "topics is missing"));
    }
  }

  /**
   * Waits until there are changes, for at most {@code maxWaitMs}. A member keeps its streams by
   * polling within the node's {@code ack_timeout_in_ms}.
   *
   * @param maxBytes one batch is sent even if it is larger; 0 asks for none, and keeps the member
   *     alive
   * @param changedCursorsOnly the client reads replies through {@link CursorMemory}
   * @param compression {@link #ZSTD}, or null for none. An agent that does not know it sends the
   *     batches as they are. {@code maxBytes} counts them before compression.
   * @param quietWaitMs how long to wait beforehand while the client has every stream's present
   *     cursor, so that a reply would say nothing. A client that asks for this ends the wait with
   *     {@link RequestType#END_WAITS} when it closes.
   */
  public record Poll(
      long maxWaitMs,
      long maxBytes,
      boolean changedCursorsOnly,
      @Nullable String compression,
      @Nullable Long quietWaitMs) {
    public static final String ZSTD = "zstd";

    public Poll(
        long maxWaitMs, long maxBytes, boolean changedCursorsOnly, @Nullable String compression) {
      this(maxWaitMs, maxBytes, changedCursorsOnly, compression, null);
    }

    public Poll(long maxWaitMs, long maxBytes, boolean changedCursorsOnly) {
      this(maxWaitMs, maxBytes, changedCursorsOnly, null);
    }

    public Poll(long maxWaitMs, long maxBytes) {
      this(maxWaitMs, maxBytes, false);
    }
  }

  /**
   * Ends the wait of a member's poll, and keeps its later polls from waiting. It is about to leave.
   */
  public record EndWaits(String topic, String group, String member) {
    public EndWaits {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      requireNonNull(member, "member is missing");
    }
  }

  /** Commits all that lies before each position. Any connection of the group's user may send it. */
  public record Commit(String topic, String group, List<Progress> progress) {
    public Commit {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      progress = List.copyOf(requireNonNull(progress, "progress is missing"));
    }
  }

  /**
   * A position to commit.
   *
   * @param epoch that of the batch or cursor it came from; one from before a seek is ignored
   */
  public record Progress(StreamId stream, long epoch, LogPosition position) {
    public Progress {
      requireNonNull(stream, "stream is missing");
      requireNonNull(position, "position is missing");
    }
  }

  /** Where a seek goes. */
  public enum Target {
    BEGINNING,
    END,
    /** The first change that arrived at {@code timeMs} or later. */
    TIME,
    POSITIONS
  }

  /**
   * Moves the group, durably, and starts a new epoch in each stream moved. If any stream cannot go
   * there, none moves. Any connection of the group's user may send it.
   *
   * @param streams the streams to move, or empty for all; POSITIONS needs each one's position
   * @param preview only says where they would go
   */
  public record Seek(
      String topic,
      String group,
      Target target,
      long timeMs,
      List<SeekStream> streams,
      boolean preview) {
    public Seek {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      requireNonNull(target, "target is missing or unknown");
      streams = List.copyOf(requireNonNull(streams, "streams is missing"));
    }
  }

  /** One stream of a seek. */
  public record SeekStream(StreamId stream, @Nullable LogPosition position) {
    public SeekStream {
      requireNonNull(stream, "stream is missing");
    }
  }

  /** Forgets a group's progress in a topic on every DataNode. Refused while it has members here. */
  public record DeleteGroup(String topic, String group) {
    public DeleteGroup {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
    }
  }
}
