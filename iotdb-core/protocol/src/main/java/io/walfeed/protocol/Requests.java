package io.walfeed.protocol;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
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
   * @param assignment null for a member that reads whatever the DataNode deals to it
   * @param process for operators to see
   */
  public record Join(
      String group,
      String member,
      List<String> topics,
      boolean temporary,
      List<String> features,
      @Nullable Assignment assignment,
      @Nullable ClientProcess process) {
    public Join(
        String group,
        String member,
        List<String> topics,
        boolean temporary,
        List<String> features) {
      this(group, member, topics, temporary, features, null, null);
    }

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
   * @param selection holds for this poll and the connection's later ones; null if it is unchanged
   */
  public record Poll(
      long maxWaitMs,
      long maxBytes,
      boolean changedCursorsOnly,
      @Nullable String compression,
      @Nullable Long quietWaitMs,
      @Nullable Selection selection) {
    public static final String ZSTD = "zstd";

    public Poll(
        long maxWaitMs,
        long maxBytes,
        boolean changedCursorsOnly,
        @Nullable String compression,
        @Nullable Long quietWaitMs) {
      this(maxWaitMs, maxBytes, changedCursorsOnly, compression, quietWaitMs, null);
    }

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
   * Which of its streams on this DataNode a member wants changes of.
   *
   * @param claimed counts only for a member that joined with an {@link Assignment}
   * @param paused these stay with the member, and are sent no batch
   */
  public record Selection(List<StreamEpoch> claimed, List<StreamId> paused) {
    public static final Selection NONE = new Selection(List.of(), List.of());

    public Selection {
      claimed = List.copyOf(requireNonNull(claimed, "claimed is missing"));
      paused = List.copyOf(requireNonNull(paused, "paused is missing"));
    }
  }

  /** A stream, and the epoch that a claim has started in it. */
  public record StreamEpoch(StreamId stream, long epoch) {
    public StreamEpoch {
      requireNonNull(stream, "stream is missing");
    }
  }

  /**
   * Starts a new epoch in each stream, durably, which ends every earlier claim. The epoch is higher
   * than any before, even if the group has been created again. Each stream succeeds or fails alone.
   *
   * @param move also moves the group, to each stream's position or else to where the group began
   */
  public record Claim(String topic, String group, boolean move, List<ClaimStream> streams) {
    public Claim {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      streams = List.copyOf(requireNonNull(streams, "streams is missing"));
    }
  }

  /**
   * One stream of a claim.
   *
   * @param ifEpoch the stream is left out unless this is its present epoch
   */
  public record ClaimStream(
      StreamId stream, @Nullable LogPosition position, @Nullable Long ifEpoch) {
    public ClaimStream {
      requireNonNull(stream, "stream is missing");
    }
  }

  /**
   * Names a member of a group. WAKE ends the wait of its present poll, or else of its next. EVICT
   * removes it, and refuses its id from then on.
   */
  public record NamedMember(String topic, String group, String member) {
    public NamedMember {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      requireNonNull(member, "member is missing");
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

  /**
   * Gives a topic a new revision, on every DataNode, unless it has those attributes already.
   *
   * @param unset the attributes that go back to their defaults
   */
  public record AlterTopic(String topic, Map<String, String> set, List<String> unset) {
    public AlterTopic {
      requireNonNull(topic, "topic is missing");
      set = Map.copyOf(requireNonNull(set, "set is missing"));
      unset = List.copyOf(requireNonNull(unset, "unset is missing"));
    }
  }

  /**
   * Tells a DataNode how far a group is in its topic's history, and asks what it knows.
   *
   * @param held the parts that the member has, each in the epoch that it has in {@code known}
   * @param lease asks for one more. Members ask the DataNode with the lowest id that answers.
   */
  public record HistoryParts(
      String topic,
      String group,
      String member,
      List<HistoryPart> known,
      List<Integer> held,
      boolean lease) {
    public HistoryParts {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
      requireNonNull(member, "member is missing");
      known = List.copyOf(requireNonNull(known, "known is missing"));
      held = List.copyOf(requireNonNull(held, "held is missing"));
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

  /** Stops waiting for a DataNode that is down. Only the administrator may send it. */
  public record Retire(int node) {}

  /** Forgets a group's progress in a topic on every DataNode. Refused while it has members here. */
  public record DeleteGroup(String topic, String group) {
    public DeleteGroup {
      requireNonNull(topic, "topic is missing");
      requireNonNull(group, "group is missing");
    }
  }
}
