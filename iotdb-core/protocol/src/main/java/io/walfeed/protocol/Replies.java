package io.walfeed.protocol;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The bodies of the agent's replies. */
public final class Replies {
  private Replies() {}

  /**
   * Who answers, and how it is doing.
   *
   * @param timePrecision of the data's timestamps: ms, us or ns
   * @param nodes every registered DataNode that is not retired, this one included
   * @param problems what keeps the agent from serving; empty when all is well
   * @param features the agent's; see {@link Feature}. The first release sends none.
   * @param iotdb what the DataNode is. The first release sends none, and runs on 2.0.1-beta alone.
   */
  public record Hello(
      String agentVersion,
      String clusterId,
      int nodeId,
      String timePrecision,
      List<Node> nodes,
      List<String> problems,
      Resources resources,
      List<String> features,
      Iotdb iotdb) {
    public Hello {
      features = features == null ? List.of() : features;
      iotdb = iotdb == null ? Iotdb.FIRST_SUPPORTED : iotdb;
    }
  }

  /**
   * What a DataNode's release of IoTDB has.
   *
   * @param release as its jars name it. It is for display; decisions go by the other fields.
   * @param tableModel false on 1.3
   * @param attributesInWal whether an insert into a table is logged with its ATTRIBUTE columns
   * @param stockTopics whether IoTDB serves its own {@code live} and {@code snapshot} topics
   */
  public record Iotdb(
      String release, boolean tableModel, boolean attributesInWal, boolean stockTopics) {
    public static final Iotdb FIRST_SUPPORTED = new Iotdb("2.0.1-beta", true, true, true);
  }

  /**
   * A DataNode's client address.
   *
   * @param status as the ConfigNode saw it a few seconds ago: Running, Unknown, Removing, ReadOnly
   */
  public record Node(int id, String host, int port, String status) {}

  /** Disk and memory, each beside its limit, in bytes. */
  public record Resources(
      long retainedBytes,
      long retentionCapBytes,
      long freeDiskBytes,
      long freeDiskFloorBytes,
      long memoryBytes,
      long memoryBudgetBytes) {}

  /**
   * An incremental topic on one DataNode.
   *
   * @param createdMs tells it from an earlier topic of the same name
   * @param attributes with keys in lower case
   * @param startTime the first timestamp that it selects, in the cluster's precision
   * @param endTime the last one
   * @param revision how often the topic has been altered. The first release sends none.
   */
  public record Description(
      String topic,
      long createdMs,
      boolean tableModel,
      Map<String, String> attributes,
      long startTime,
      long endTime,
      List<Stream> streams,
      @Nullable Integer revision) {
    public Description(
        String topic,
        long createdMs,
        boolean tableModel,
        Map<String, String> attributes,
        long startTime,
        long endTime,
        List<Stream> streams) {
      this(topic, createdMs, tableModel, attributes, startTime, endTime, streams, null);
    }
  }

  /**
   * A stream's retained range.
   *
   * @param retired the region has left this node. The stream disappears once every group has
   *     committed its end.
   * @param committed the group's progress, if one was named. The agent moves it over what the topic
   *     does not select, so it can be later than the last commit.
   * @param epoch rises with each of the group's seeks and claims in this stream
   */
  public record Stream(
      StreamId id,
      String database,
      LogPosition beginning,
      LogPosition end,
      boolean retired,
      @Nullable LogPosition committed,
      long epoch) {}

  /**
   * A JOIN's outcome.
   *
   * @param expiry if the group had expired and has started again at the end: what it has missed
   */
  public record Joined(@Nullable String expiry) {}

  /**
   * What a group has committed over its life on one DataNode.
   *
   * @param removedNodes those that left a record as they were removed, since the group was created,
   *     and those whose replicas have taken their place
   * @param unfinishedNodes those of whose writes this replica has some that the group has yet to
   *     commit, and that they will not deliver themselves. Null if there are none.
   */
  public record History(
      List<StreamHistory> streams,
      List<RemovedNode> removedNodes,
      @Nullable List<Integer> unfinishedNodes) {
    public History(List<StreamHistory> streams, List<RemovedNode> removedNodes) {
      this(streams, removedNodes, null);
    }
  }

  /**
   * A group's history in one stream.
   *
   * @param start where the group began
   * @param selectedEnd the topic selects nothing between this and the committed position
   * @param gone the region has left, and the group has committed all of it
   */
  public record StreamHistory(
      StreamId id, String database, LogPosition start, LogPosition selectedEnd, boolean gone) {}

  /**
   * A DataNode that has left the cluster.
   *
   * @param drained the group had committed all the changes of that node that its topic selects, or
   *     replicas have all that it had replicated of the rest
   */
  public record RemovedNode(int id, boolean drained) {}

  /**
   * Changes, and where each of the member's streams stands after them.
   *
   * @param batches in order within each stream; see {@link ChangeLayout} for their buffers
   * @param othersWatermarkMs null if the cursors are all there are. Otherwise every other cursor of
   *     this connection's last reply still holds, with this watermark.
   */
  public record Poll(List<Batch> batches, List<Cursor> cursors, @Nullable Long othersWatermarkMs) {
    public Poll(List<Batch> batches, List<Cursor> cursors) {
      this(batches, cursors, null);
    }
  }

  /**
   * The changes in {@code [from, to)}. A stream's next batch starts at {@code to} or later, unless
   * it is delivered again from the committed position.
   *
   * @param uncompressedBytes null unless its buffer is compressed, in the way that the poll named
   * @param possibleRepeats true if another stream may deliver its changes too, and otherwise null
   */
  public record Batch(
      String topic,
      StreamId stream,
      String database,
      boolean tableModel,
      long epoch,
      LogPosition from,
      LogPosition to,
      @Nullable Integer uncompressedBytes,
      @Nullable Boolean possibleRepeats) {
    public Batch(
        String topic,
        StreamId stream,
        String database,
        boolean tableModel,
        long epoch,
        LogPosition from,
        LogPosition to,
        @Nullable Integer uncompressedBytes) {
      this(topic, stream, database, tableModel, epoch, from, to, uncompressedBytes, null);
    }

    public Batch(
        String topic,
        StreamId stream,
        String database,
        boolean tableModel,
        long epoch,
        LogPosition from,
        LogPosition to) {
      this(topic, stream, database, tableModel, epoch, from, to, null);
    }
  }

  /**
   * A stream that is assigned to the member.
   *
   * @param position all before it was sent to this member, committed, or not selected
   * @param caughtUp that is the end of what has reached the WAL file
   * @param watermarkMs no change still to come arrived before this time, by that node's clock; 0
   *     while it is not caught up
   * @param failure why the stream has stopped here, if it has
   */
  public record Cursor(
      String topic,
      StreamId stream,
      String database,
      long epoch,
      LogPosition position,
      boolean caughtUp,
      long watermarkMs,
      @Nullable String failure) {}

  /** Names the streams whose commit was ignored: it preceded a seek, or the stream is gone. */
  public record Commit(List<StreamId> ignored) {}

  /** The incremental topics that the user may read. */
  public record Topics(List<TopicName> topics) {}

  /** One of them. */
  public record TopicName(String name, boolean tableModel) {}

  /** The change applies on each DataNode whose {@link Description} has reached that revision. */
  public record Altered(int revision) {}

  /**
   * A group's progress in the parts of its topic's history that it has begun.
   *
   * @param leased the part that the member is to read next, in its new epoch; null if none is free
   * @param nowMs the DataNode's clock
   */
  public record HistoryParts(List<HistoryPart> parts, @Nullable Integer leased, long nowMs) {}

  /** Where each stream went, or would go. */
  public record Seek(List<Move> moves) {}

  /**
   * The outcome of a claim. A stream that is in no list had another epoch than the request's.
   *
   * @param ended the streams that are gone, and that had no change after the position
   */
  public record Claimed(List<Move> moves, List<StreamId> ended, List<Gap> gaps) {}

  /** A stream whose changes after the position can no longer all be delivered, and why. */
  public record Gap(StreamId stream, String reason) {}

  /**
   * One stream of a seek, with its epoch afterwards.
   *
   * @param distance in a preview only, and not from the first release
   */
  public record Move(
      StreamId stream,
      String database,
      LogPosition from,
      LogPosition to,
      long epoch,
      @Nullable Distance distance) {
    public Move(StreamId stream, String database, LogPosition from, LogPosition to, long epoch) {
      this(stream, database, from, to, epoch, null);
    }
  }

  /**
   * What lies between two positions, in whichever order.
   *
   * @param bytes of uncompressed WAL that is retained
   * @param ms from the arrival of the first change between them to that of the first change after
   *     them, or else to now; null if that is not recorded
   */
  public record Distance(long bytes, @Nullable Long ms) {}

  /** The members of the groups that the user owns, or of all for the administrator. */
  public record Members(List<Member> members) {}

  /**
   * One connection of a member.
   *
   * @param address where the connection comes from, as the DataNode sees it
   * @param process null unless the member has named it
   */
  public record Member(
      String topic,
      String group,
      String id,
      @Nullable String address,
      @Nullable ClientProcess process) {}

  /** The groups that the user owns, or all for the administrator. */
  public record Status(List<Group> groups) {}

  /**
   * A group's subscription to one topic.
   *
   * @param failure why the whole of it cannot be served: it expired, or its progress is damaged
   */
  public record Group(
      String topic,
      String group,
      @Nullable String owner,
      List<String> members,
      @Nullable String failure,
      List<Queue> queues) {}

  /** How a queue is doing. */
  public enum State {
    CAUGHT_UP,
    CATCHING_UP,
    /** Behind, and its progress has not moved for a while. */
    STALLED,
    FAILED
  }

  /**
   * A group's progress in one stream.
   *
   * @param reason why it is stalled or has failed
   * @param lagBytes uncompressed WAL after the committed position
   * @param lagMs the age of the oldest write that is not committed
   * @param inFlight batches delivered and not committed
   * @param retainedBytes on disk for this stream, shared by all groups
   * @param origin the DataNode whose writes it delivers; null if those are this one's own
   */
  public record Queue(
      StreamId stream,
      String database,
      State state,
      @Nullable String reason,
      LogPosition committed,
      LogPosition end,
      long lagBytes,
      long lagMs,
      int inFlight,
      long redeliveries,
      long deliveredBytes,
      long retainedBytes,
      @Nullable Integer origin) {
    public Queue(
        StreamId stream,
        String database,
        State state,
        @Nullable String reason,
        LogPosition committed,
        LogPosition end,
        long lagBytes,
        long lagMs,
        int inFlight,
        long redeliveries,
        long deliveredBytes,
        long retainedBytes) {
      this(
          stream,
          database,
          state,
          reason,
          committed,
          end,
          lagBytes,
          lagMs,
          inFlight,
          redeliveries,
          deliveredBytes,
          retainedBytes,
          null);
    }
  }

  /** The DataNodes that this one cannot reach, apart from those that have been removed. */
  public record Outages(List<Outage> outages) {}

  /**
   * One of them.
   *
   * @param lastHeardMs by this DataNode's clock; 0 if it never was
   * @param failsOver false if failover was off there, or its agent too old
   * @param copies one for each of its streams and each group that the user may see
   */
  public record Outage(
      int node, long lastHeardMs, boolean failsOver, boolean retired, List<Copy> copies) {}

  /** What this DataNode has of a stream of one that is down. */
  public record Copy(
      String topic, String group, StreamId stream, String database, CopyState state) {}

  /** In rising order of how much is safe. */
  public enum CopyState {
    /** No replica of the region, or one that lacks changes which the group has not committed. */
    NONE,
    /** It has changes that the group has yet to commit. */
    PENDING,
    /** The group has committed all that it has. */
    DELIVERED
  }
}
