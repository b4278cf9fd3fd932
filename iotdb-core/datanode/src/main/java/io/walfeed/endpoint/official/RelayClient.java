package io.walfeed.endpoint.official;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.endpoint.official.OfficialSession.ConsumerIdentity;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupKey;
import io.walfeed.group.Member;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fetches other DataNodes' batches for IoTDB's consumers. Those visit the DataNodes in turn, and
 * sleep after each that has nothing; one of 2.0.1-beta that is not root visits only its seed.
 *
 * <p>Nothing is fetched ahead, so each stream stays in order. A DataNode that has nothing is not
 * asked again until it sends news, or a few seconds have passed.
 */
public final class RelayClient {
  private static final Logger LOG = LoggerFactory.getLogger(RelayClient.class);

  /** Short enough to keep the other DataNode's flush deadline short. */
  private static final long QUIET_MS = 2500;

  private static final long RETRY_MS = 10_000;

  /** What is known of the other DataNodes for one consumer's connection. */
  static final class Session {
    private final ConsumerIdentity who;
    private final Member member;
    private final Map<Integer, Long> quietUntilMs = new ConcurrentHashMap<>();

    /** The DataNodes that the consumer does not poll itself. */
    private final Set<Integer> proxied = new HashSet<>();

    private final Set<Integer> everProxied = new HashSet<>();
    private List<GroupKey> keys = List.of();
    private int fetches;
    private long deliveredMs = Long.MIN_VALUE / 2;

    private Session(ConsumerIdentity who, Member member) {
      this.who = who;
      this.member = member;
    }

    boolean isOf(Member other) {
      return member == other;
    }

    /** Whether some DataNode is read only through this one, and so must get its turn. */
    boolean hasProxies() {
      return !proxied.isEmpty();
    }
  }

  private final int thisNode;
  private final ClusterView cluster;
  private final PeerCalls calls;
  private final AccessControl access;
  private final Executor messenger;
  private final InstantSource monotonic;
  private final Map<String, Set<Session>> sessionsOfGroup = new ConcurrentHashMap<>();
  private final Map<Integer, Long> unreachableUntilMs = new ConcurrentHashMap<>();

  public RelayClient(
      int thisNode,
      ClusterView cluster,
      PeerCalls calls,
      AccessControl access,
      Executor messenger,
      InstantSource monotonic) {
    this.thisNode = thisNode;
    this.cluster = cluster;
    this.calls = calls;
    this.access = access;
    this.messenger = messenger;
    this.monotonic = monotonic;
  }

  Session open(ConsumerIdentity who, Member member) {
    Session session = new Session(who, member);
    sessionsOfGroup.compute(
        who.group(),
        (group, known) -> {
          Set<Session> sessions = known != null ? known : ConcurrentHashMap.newKeySet();
          sessions.add(session);
          return sessions;
        });
    return session;
  }

  void close(Session session) {
    sessionsOfGroup.computeIfPresent(
        session.who.group(),
        (group, sessions) -> sessions.remove(session) && sessions.isEmpty() ? null : sessions);
    Relayed.Leave leave = new Relayed.Leave(session.who.group(), session.who.consumer());
    for (int node : session.everProxied) {
      messenger.execute(() -> callQuietly(node, PeerRequest.RELAY_LEAVE, leave));
    }
  }

  private void callQuietly(int node, PeerRequest type, Object request) {
    try {
      calls.call(node, type, request);
    } catch (IOException e) {
      LOG.debug(
          "Walfeed: {} has not reached DataNode {}, whose timeout has the same effect",
          type,
          node,
          e);
    }
  }

  public void news(int node, Relayed.News news) {
    for (Session session : sessionsOfGroup.getOrDefault(news.group(), Set.of())) {
      session.quietUntilMs.remove(node);
      session.member.endOneWait();
    }
  }

  private List<Integer> otherNodes() {
    return cluster.cachedNodes(false).stream()
        .filter(node -> node.id() != thisNode && !node.isDown())
        .map(DataNodeInfo::id)
        .toList();
  }

  private boolean isReachable(int node) {
    return monotonic.millis() >= unreachableUntilMs.getOrDefault(node, Long.MIN_VALUE);
  }

  /** If not, the consumer must go on soon, to the DataNode that cannot be asked from here. */
  boolean reachesAll() {
    return otherNodes().stream().allMatch(this::isReachable);
  }

  /** How long until {@link #fetch} has a DataNode to ask, unless news comes first. */
  long quietForMs(Session session) {
    long nowMs = monotonic.millis();
    return otherNodes().stream()
        .filter(this::isReachable)
        .mapToLong(node -> session.quietUntilMs.getOrDefault(node, nowMs) - nowMs)
        .min()
        .orElse(QUIET_MS);
  }

  /** Whether the consumer may still have to commit some of what it was given. */
  boolean hasJustDelivered(Session session) {
    return monotonic.millis() - session.deliveredMs < RETRY_MS;
  }

  /** The messages of the first DataNode that has any. Each call starts at another. */
  List<ByteBuffer> fetch(
      Session session, List<Subscription> subscriptions, int batchBytes, long roomBytes) {
    List<GroupKey> keys = subscriptions.stream().map(Subscription::key).toList();
    if (!keys.equals(session.keys)) {
      session.keys = keys;
      session.quietUntilMs.clear();
    }
    Relayed.Poll request =
        new Relayed.Poll(
            session.who.consumer(), keys, session.who.dialect(), batchBytes, roomBytes);
    List<Integer> nodes = new ArrayList<>(otherNodes());
    Collections.rotate(nodes, session.fetches++);
    for (int node : nodes) {
      long nowMs = monotonic.millis();
      if (isReachable(node) && nowMs >= session.quietUntilMs.getOrDefault(node, nowMs)) {
        // Set before the call, since news may overtake its answer.
        session.quietUntilMs.put(node, nowMs + QUIET_MS);
        List<ByteBuffer> messages = fetchFrom(node, session, subscriptions, request);
        if (!messages.isEmpty()) {
          session.deliveredMs = nowMs;
          return messages;
        }
      }
    }
    return List.of();
  }

  private List<ByteBuffer> fetchFrom(
      int node, Session session, List<Subscription> subscriptions, Relayed.Poll request) {
    List<ByteBuffer> buffers;
    try {
      buffers = calls.call(node, PeerRequest.RELAY_POLL, request);
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot fetch from DataNode {}", node, e);
      unreachableUntilMs.put(node, monotonic.millis() + RETRY_MS);
      return List.of();
    }
    Relayed.Answer answer = Codec.decode(buffers.get(0), Relayed.Answer.class);
    if (!answer.quiet()) {
      session.quietUntilMs.remove(node);
    }
    if (answer.direct()) {
      session.proxied.remove(node);
    } else {
      session.proxied.add(node);
      session.everProxied.add(node);
    }
    String failure = answer.failure();
    if (failure != null) {
      throw new RequestRefusedException(
          Failure.Code.STREAM_FAILED, "on DataNode " + node + ", " + failure);
    }
    requireDeliverable(node, answer, subscriptions);
    return buffers.subList(1, buffers.size());
  }

  /** If the user may not read one of the batches, all go back to their queues. */
  private void requireDeliverable(
      int node, Relayed.Answer answer, List<Subscription> subscriptions) {
    try {
      for (Relayed.Batch batch :
          access.isAdministrator() ? List.<Relayed.Batch>of() : answer.batches()) {
        Topic topic =
            subscriptions.stream()
                .filter(one -> one.key().equals(batch.key()))
                .findFirst()
                .orElseThrow()
                .topic();
        access.requireDeliverable(
            topic, topic.revision(batch.revision()), batch.database(), batch.tables());
      }
    } catch (RuntimeException refused) {
      for (Relayed.Batch batch : answer.batches()) {
        callQuietly(
            node,
            PeerRequest.RELAY_COMMIT,
            new Relayed.Commit(batch.key(), answer.rebootTimes(), List.of(batch.id()), true));
      }
      throw refused;
    }
  }

  /** Passes on the commits of other DataNodes' batches, among contexts of that subscription. */
  void commit(Subscription subscription, List<CommitContext> contexts, boolean nack)
      throws IOException {
    Map<List<Integer>, List<Long>> idsOfRun = new HashMap<>();
    for (CommitContext context : contexts) {
      int node = Relayed.nodeOf(context.commitId());
      if (node >= 0 && node != thisNode) {
        idsOfRun
            .computeIfAbsent(List.of(node, context.rebootTimes()), run -> new ArrayList<>())
            .add(Relayed.deliveryIdOf(context.commitId()));
      }
    }
    for (Map.Entry<List<Integer>, List<Long>> run : idsOfRun.entrySet()) {
      int node = run.getKey().get(0);
      try {
        calls.call(
            node,
            PeerRequest.RELAY_COMMIT,
            new Relayed.Commit(subscription.key(), run.getKey().get(1), run.getValue(), nack));
      } catch (IOException e) {
        throw new IOException(
            "cannot commit on DataNode %d, so its messages will come again: %s"
                .formatted(node, e.getMessage()),
            e);
      }
    }
  }
}
