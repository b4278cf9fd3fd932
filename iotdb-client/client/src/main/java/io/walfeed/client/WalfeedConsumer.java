package io.walfeed.client;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Requests;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads one incremental topic, as a member of a group.
 *
 * <p>Build it, {@link #subscribe}, then {@link #poll} and {@link #commit()} in a loop. A group that
 * is new starts at the end. Each stream goes to one member at a time, and goes on from what was
 * committed when that member leaves. Nothing is committed unless you ask, and the DataNodes retain
 * all that is not.
 *
 * <p>A program that stores its own positions gets each change exactly once through {@link
 * #subscribe(String, PositionStore)}, or through {@link #assign} if it also divides the streams
 * itself.
 *
 * <p>Within a stream, changes come in the order of writing. The streams of one region are merged by
 * arrival time; see {@link Change#isLate}. Regions have no order between them.
 *
 * <p>Poll from one thread. Any thread may call the other methods, also while a poll waits. Methods
 * that talk to the cluster throw {@link WalfeedException}.
 */
public final class WalfeedConsumer implements AutoCloseable {
  private final Source source;
  private final ClientRuntime runtime;
  private final String group;
  private final String member;
  private final boolean temporary;
  private final long fetchAheadBytes;
  private final boolean manual;
  private final StreamListener listener;
  private final HistoryFeed.Options historyOptions;
  private final HistoryFeed.@Nullable Opener historyOpener;
  private final List<String> unreportedExpiries = new ArrayList<>();
  private volatile @Nullable TopicReader reader;
  private volatile boolean claims;
  private volatile boolean closed;

  private WalfeedConsumer(Builder builder) {
    String unique = UUID.randomUUID().toString().substring(0, 13);
    source = builder.source;
    runtime = builder.runtime;
    temporary = builder.group == null;
    group = builder.group == null ? "temporary-" + unique : builder.group;
    member = builder.name + "-" + unique;
    fetchAheadBytes = builder.fetchAheadBytes;
    manual = builder.manual;
    listener = builder.listener;
    historyOptions =
        new HistoryFeed.Options(
            builder.fromHistory, builder.answersNotices, fetchAheadBytes / 2 + 1);
    historyOpener = builder.historyOpener;
  }

  public static Builder builder(Source source) {
    return new Builder(source);
  }

  /** The settings of a consumer. */
  public static final class Builder {
    private final Source source;
    private ClientRuntime runtime = ClientRuntime.REAL;
    private @Nullable String group;
    private String name = "consumer";
    private long fetchAheadBytes = 32 << 20;
    private boolean manual;
    private boolean fromHistory;
    private boolean answersNotices;
    private HistoryFeed.@Nullable Opener historyOpener;
    private StreamListener listener = new StreamListener() {};

    private Builder(Source source) {
      this.source = Objects.requireNonNull(source, "source");
    }

    /**
     * The group whose progress the cluster keeps. Without one, the consumer gets a temporary group
     * of its own, which is gone when it closes.
     */
    public Builder group(String group) {
      this.group = notBlank(group, "group");
      return this;
    }

    /** How this member shows in a group's status. A random suffix is added. */
    public Builder name(String name) {
      this.name = notBlank(name, "member");
      return this;
    }

    /**
     * Bounds what is fetched and not yet polled; 32 MiB by default. Each DataNode's last answer may
     * go beyond it.
     */
    public Builder fetchAheadBytes(long bytes) {
      if (bytes <= 0) {
        throw new IllegalArgumentException("fetchAheadBytes must be positive, not " + bytes);
      }
      this.fetchAheadBytes = bytes;
      return this;
    }

    /**
     * The consumer reads only the streams that are given to {@link WalfeedConsumer#assign}. It
     * needs a {@link #group}, all of whose members do the same.
     */
    public Builder manualAssignment() {
      this.manual = true;
      return this;
    }

    /** Tells the program of the streams that the consumer gains and loses. */
    public Builder streamListener(StreamListener listener) {
      this.listener = Objects.requireNonNull(listener, "listener");
      return this;
    }

    /**
     * Polls first return all that IoTDB holds of the topic, as {@linkplain Insert#isHistory
     * inserts}, and then follow the feed with no gap. The group's members share that work, and must
     * all ask for it. A group that has finished its history only follows.
     */
    public Builder fromHistory() {
      this.fromHistory = true;
      return this;
    }

    /**
     * Each {@link Notice} is followed by the rows that IoTDB holds in its range, as {@linkplain
     * Insert#isHistory inserts}.
     */
    public Builder answerNotices() {
      this.answersNotices = true;
      return this;
    }

    Builder historyOpener(HistoryFeed.Opener opener) {
      this.historyOpener = opener;
      return this;
    }

    Builder runtime(ClientRuntime runtime) {
      this.runtime = runtime;
      return this;
    }

    /** Makes no connection yet. */
    public WalfeedConsumer build() {
      return new WalfeedConsumer(this);
    }
  }

  private static String notBlank(String name, String what) {
    if (name.isBlank()) {
      throw new IllegalArgumentException("the " + what + "'s name is empty");
    }
    return name;
  }

  /**
   * Joins the group. Once this returns, every later write to the topic reaches the group. Creating
   * a group needs every DataNode; joining one that exists does not. After a failure it may be
   * called again.
   *
   * @throws IllegalStateException if it has succeeded before
   */
  public void subscribe(String topic) {
    join(topic, manual ? Assignment.MANUAL : null, null);
  }

  /**
   * Joins the group, and reads each stream from its position in the store, or from where the group
   * began if it has none. Whenever a stream comes to this member, a poll first {@linkplain
   * PositionStore#fence fences} the store and then reads the position. So if the store takes each
   * poll's changes and {@link #positions} in one transaction, it gets every change exactly once,
   * however many members the group has. They must all subscribe in this way.
   *
   * <p>The store decides where the group stands: the consumer cannot seek, and a reset is undone. A
   * commit only lets the DataNodes free their WAL.
   *
   * @throws WalfeedException of kind OUT_OF_RANGE if changes after the stored positions are lost.
   *     For a stream that still exists, a poll throws that, in place of the stream's changes.
   */
  public void subscribe(String topic, PositionStore store) {
    if (manual) {
      throw new IllegalStateException("with manualAssignment(), give the positions to assign()");
    }
    join(topic, Assignment.DEALT, Objects.requireNonNull(store, "store"));
  }

  private synchronized void join(
      String topic, @Nullable Assignment assignment, @Nullable PositionStore store) {
    checkOpen();
    if (assignment != null && temporary) {
      throw new IllegalStateException(
          "a consumer that keeps its own positions needs a group, which retains the WAL for it");
    }
    if (reader != null) {
      throw new IllegalStateException("a consumer reads one topic; build another for " + topic);
    }
    Requests.Join join =
        new Requests.Join(
            group,
            member,
            List.of(notBlank(topic, "topic")),
            temporary,
            Feature.allNames(),
            assignment,
            ThisProcess.ID);
    ClusterConnections cluster = ClusterConnections.discover(source, runtime);
    Membership started = new Membership(cluster, join, fetchAheadBytes);
    StreamClaimer claimer = new StreamClaimer(cluster, started.monitor, topic, group, store);
    StreamMoves feed = new StreamMoves(started, claimer, listener);
    HistoryFeed history = null;
    try {
      started.start();
      claimer.checkForGaps();
      if (historyOptions.fromHistory() || historyOptions.answersNotices()) {
        started.requireOfAll(Feature.HISTORY_PARTS, "read history");
        HistoryFeed.Opener opener =
            historyOpener != null
                ? historyOpener
                : HistoryFeed.byQuery(cluster, topic, historyOptions.aheadBytes());
        history =
            new HistoryFeed(cluster, join, started.monitor, feed, store, historyOptions, opener);
        history.start();
      }
    } catch (RuntimeException e) {
      started.close();
      // A DataNode reports an expiry only once, so it is kept for the next subscribe.
      String expiry = started.monitor.get(buffer -> buffer.losses().takeExpiry());
      if (expiry != null && e instanceof WalfeedException failure) {
        unreportedExpiries.add(expiry);
        throw new WalfeedException(failure.kind(), failure.getMessage() + "; also, " + expiry, e);
      }
      throw e;
    }
    unreportedExpiries.forEach(text -> started.monitor.update(b -> b.losses().expired(text, true)));
    claims = assignment != null;
    reader =
        new TopicReader(started, feed, history, historyOptions.fromHistory(), runtime.clockMs());
  }

  /**
   * Adds these streams to those that the consumer reads, and takes them from whoever read them:
   * that consumer is sent no more of them, its commits are ignored, and its poll throws an
   * exception that {@linkplain WalfeedException#isFenced is fenced}. A reset of the group does the
   * same to this one. It needs {@link Builder#manualAssignment}.
   *
   * <p>Assign all streams of a region together, so that they are merged. A stream whose DataNode is
   * down is taken by a poll once the node is back. A stream that has ended, with no change after
   * its position, is only reported to {@link StreamListener#onRevoked}. The others are in {@link
   * #positions} from the next poll on.
   *
   * @param positions where to read from. A stream without one is read from where the group began.
   * @return the fencing token of each stream that was taken now. It is higher than every earlier
   *     one of that stream, and is the {@link Position#epoch} of all that the consumer reads there.
   * @throws WalfeedException of kind OUT_OF_RANGE if changes after a position are lost. After any
   *     failure the consumer reads none of these streams.
   */
  public Map<RegionStream, Long> assign(
      Collection<RegionStream> streams, Collection<Position> positions) {
    return manualReader().assign(streams, positions);
  }

  /** Stops reading those streams, without committing. It needs {@link Builder#manualAssignment}. */
  public void unassign(Collection<RegionStream> streams) {
    manualReader().unassign(streams);
  }

  private TopicReader manualReader() {
    if (!manual) {
      throw new IllegalStateException(
          "build the consumer with manualAssignment() to assign streams");
    }
    return reader();
  }

  /**
   * Every stream that the group has or has had, on the DataNodes that answer, whoever reads it.
   * Call it now and then to find new ones for {@link #assign}. Those that have ended are included,
   * so that assigning them shows whether anything was missed there. With {@link
   * Builder#fromHistory}, so are the parts of history.
   */
  public Set<RegionStream> discoverStreams() {
    return reader().discoverStreams();
  }

  /**
   * Polls return no change of these streams until they are {@linkplain #resume resumed}, also if
   * they leave this member and come back. The member keeps them, and the others go on. Pause all
   * streams of a region together, since the merge does not wait for a paused one.
   */
  public void pause(Collection<RegionStream> streams) {
    active().setPaused(List.copyOf(streams), true);
  }

  /** Undoes {@link #pause}. Each stream goes on where it was. */
  public void resume(Collection<RegionStream> streams) {
    active().setPaused(List.copyOf(streams), false);
  }

  /** The streams that are paused. */
  public Set<RegionStream> paused() {
    return active().monitor.get(buffer -> buffer.ownership().paused());
  }

  /**
   * Returns the next changes as soon as there are any, or none after the timeout.
   *
   * <p>A DataNode that is down is no error: it shows in {@link #missingNodes}, and is tried again.
   *
   * @throws WalfeedException if a stream or a DataNode cannot go on, once all that came before has
   *     been returned. Further polls return the other streams' changes, and throw again every ten
   *     seconds while the cause lasts. STREAM_FAILED is also thrown, once, if the group had expired
   *     and there has been no seek since subscribing, and if a DataNode leaves the cluster before
   *     the group has committed all its changes.
   */
  public List<Change> poll(Duration timeout) {
    try {
      return reader().poll(Math.max(0, TimeUnit.MILLISECONDS.convert(timeout)));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new WalfeedException(WalfeedException.Kind.INTERRUPTED, "the poll was interrupted", e);
    }
  }

  /** Makes the poll that is waiting, or else the next one, return at once with no changes. */
  public void wakeup() {
    TopicReader current = reader;
    if (current != null) {
      current.wakeUp();
    }
  }

  /** Commits all that polls have returned. See {@link #commit(Collection)} for the result. */
  public boolean commit() {
    TopicReader current = reader();
    return current.commit(current.returned());
  }

  /**
   * Commits all that lies before each position, such as a change's {@link Change#nextPosition}. It
   * never moves the group back, and never waits for a poll.
   *
   * @return true if all is stored. False if a position was handed out before a seek, or its stream
   *     is gone, so that it is ignored; or if its DataNode is down, in which case it is sent when
   *     the node returns.
   */
  public boolean commit(Collection<Position> positions) {
    return reader().commit(positions);
  }

  /**
   * How far the group's history has been read. It asks no DataNode.
   *
   * @throws IllegalStateException without {@link Builder#fromHistory}
   */
  public HistoryProgress historyProgress() {
    return reader().historyProgress();
  }

  /**
   * Where each of this member's streams stands: after all that polls have returned, and after what
   * they have passed over because the topic does not select it. It asks no DataNode.
   *
   * <p>With a store or manual assignment, it has every stream whose changes the last poll returned,
   * even one that has gone to another member since.
   */
  public Map<RegionStream, Position> positions() {
    return reader().positions();
  }

  /** As {@link #positions}, with each stream's watermark and whether it is caught up. */
  public Map<RegionStream, StreamStatus> streamStatus() {
    return active().monitor.get(buffer -> buffer.ofOwnStreams(StreamBuffer::status));
  }

  /** The group's stored progress in every stream, on the DataNodes that answer. */
  public Map<RegionStream, Position> committed() {
    Map<RegionStream, Position> committed = new TreeMap<>();
    for (TopicInfo.Range range : describe().streams()) {
      if (range.committed() != null) {
        committed.put(range.stream(), range.committed());
      }
    }
    return committed;
  }

  /** The topic, with each stream's retained range and the group's progress. */
  public TopicInfo describe() {
    return active().describe();
  }

  /** The ids of the DataNodes that are not being read at the moment. It asks no DataNode. */
  public Set<Integer> missingNodes() {
    return active().monitor.get(FetchBuffer::missingNodes);
  }

  /** Moves one stream. See {@link #seek(Collection)}. */
  public void seek(Position position) {
    seek(List.of(position));
  }

  /**
   * Moves the group, durably, in the stream of each position. No change fetched before is returned
   * afterwards. A stream whose DataNode is down moves when the node returns, before it is read.
   *
   * @throws WalfeedException of kind OUT_OF_RANGE if a position is not retained; then none moves
   */
  public void seek(Collection<Position> positions) {
    seekable().seek(positions);
  }

  /** Moves the group as {@link WalfeedAdmin#reset} does. It needs every DataNode concerned. */
  public void seek(SeekTarget target) {
    seekable().membership.seek(target);
  }

  /** Moves the group to the oldest change retained in every stream. It needs every DataNode. */
  public void seekToBeginning() {
    seek(SeekTarget.beginning());
  }

  /** Moves the group past every write acknowledged so far. It needs every DataNode. */
  public void seekToEnd() {
    seek(SeekTarget.end());
  }

  /**
   * Moves the group to the first change that arrived at this time or later, to the millisecond and
   * by each DataNode's clock. It needs every DataNode.
   *
   * @throws WalfeedException of kind OUT_OF_RANGE if changes since then are no longer retained
   */
  public void seekToTime(Instant arrival) {
    seek(SeekTarget.time(arrival));
  }

  boolean isEvicted() {
    return active().monitor.isClosed();
  }

  private TopicReader seekable() {
    if (claims) {
      throw new IllegalStateException(
          "a consumer that keeps its own positions cannot seek; change those positions instead");
    }
    return reader();
  }

  private Membership active() {
    return reader().membership;
  }

  private TopicReader reader() {
    checkOpen();
    TopicReader current = reader;
    if (current == null) {
      throw new IllegalStateException("subscribe to a topic first");
    }
    return current;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the consumer is closed");
    }
  }

  /** Leaves the group, without committing. A poll that is waiting returns no changes. */
  @Override
  public synchronized void close() {
    TopicReader current = reader;
    boolean wasOpen = !closed;
    closed = true;
    if (wasOpen && current != null) {
      current.close();
    }
  }
}
