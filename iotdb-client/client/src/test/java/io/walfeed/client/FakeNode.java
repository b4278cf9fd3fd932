package io.walfeed.client;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A scripted agent with one stream and one group. The stream's nth change lies at offset n. */
final class FakeNode {
  enum Health {
    UP,
    DEAD,
    FROZEN
  }

  final int id;
  final StreamId stream;
  final List<RequestType> requests = new ArrayList<>();
  final Map<RequestType, Failure> refusals = new EnumMap<>(RequestType.class);

  /** Edits the JSON of replies, as another release would write it. */
  final Map<RequestType, Consumer<JsonObject>> edits = new EnumMap<>(RequestType.class);

  /** How long the agent works on a request, while it answers others. */
  final Map<RequestType, Long> delaysMs = new EnumMap<>(RequestType.class);

  /** If set, IoTDB answers every request with this, as it does without the agent. */
  Transport.Response hostsAnswer;

  Transport.Response loginAnswer = new Transport.Response(RequestType.STATUS_OK, null, List.of());
  Health health = Health.UP;
  String clusterId = "cluster";
  String expiry;
  boolean groupExists = true;
  boolean streamExists = true;
  boolean assigned = true;
  long end;
  long committed;
  long batchesInAnAnswer = Long.MAX_VALUE;
  int mostUnanswered;
  Requests.Poll lastPoll;

  private final FakeCluster cluster;
  private long sent;
  private long epoch;

  FakeNode(int id, FakeCluster cluster) {
    this.id = id;
    this.cluster = cluster;
    this.stream = new StreamId(id, 10 * id, 0);
  }

  long count(RequestType type) {
    return requests.stream().filter(type::equals).count();
  }

  /** How long the answer takes. A poll with nothing to send is held for as long as it asks. */
  long workMs(RequestType type, ByteBuffer body) {
    return type == RequestType.POLL && sent == end
        ? Codec.decode(body, Requests.Poll.class).maxWaitMs()
        : delaysMs.getOrDefault(type, 0L);
  }

  Transport.Response answer(RequestType type, ByteBuffer body) {
    requests.add(type);
    if (type == RequestType.POLL) {
      lastPoll = Codec.decode(body, Requests.Poll.class);
    }
    if (hostsAnswer != null) {
      return hostsAnswer;
    }
    if (refusals.containsKey(type)) {
      return new Transport.Response(
          RequestType.STATUS_FAILED, "", List.of(encode(type, refusals.get(type))));
    }
    List<ByteBuffer> buffers = new ArrayList<>();
    Object reply =
        switch (type) {
          case HELLO -> hello();
          case DESCRIBE -> describe();
          case JOIN -> join();
          case POLL -> poll(Codec.decode(body, Requests.Poll.class), buffers);
          case COMMIT -> commit(Codec.decode(body, Requests.Commit.class));
          case SEEK -> seek(Codec.decode(body, Requests.Seek.class));
          case STATUS -> status();
          case HISTORY -> history();
          case CLAIM, MEMBERS, EVICT, OUTAGES, RETIRE, LIST_TOPICS, ALTER_TOPIC, HISTORY_PARTS ->
              throw new AssertionError(type + " needs a real broker");
          case END_WAITS, WAKE, LEAVE, DELETE_GROUP -> new Requests.Empty();
        };
    buffers.add(0, encode(type, reply));
    return new Transport.Response(RequestType.STATUS_OK, null, buffers);
  }

  private ByteBuffer encode(RequestType type, Object reply) {
    JsonObject json = new Gson().toJsonTree(reply).getAsJsonObject();
    edits.getOrDefault(type, unchanged -> {}).accept(json);
    return Codec.encode(json);
  }

  private Replies.Hello hello() {
    List<Replies.Node> nodes =
        cluster.registered.stream()
            .map(node -> new Replies.Node(node, "node" + node, 6667, "Running"))
            .toList();
    Replies.Resources resources = new Replies.Resources(0, 1, 1, 0, 0, 1);
    return new Replies.Hello(
        "1",
        clusterId,
        id,
        "ms",
        nodes,
        List.of(),
        resources,
        Feature.allNames(),
        Replies.Iotdb.FIRST_SUPPORTED);
  }

  private Replies.Description describe() {
    Replies.Stream range =
        new Replies.Stream(stream, "root.db", at(0), at(end), false, at(committed), epoch);
    return new Replies.Description(
        "t", 1, false, Map.of(), 0, 9, streamExists ? List.of(range) : List.of());
  }

  private Replies.Joined join() {
    Replies.Joined joined = new Replies.Joined(expiry);
    expiry = null;
    sent = committed;
    return joined;
  }

  private Replies.Poll poll(Requests.Poll request, List<ByteBuffer> buffers) {
    if (!assigned || !streamExists) {
      return new Replies.Poll(List.of(), List.of());
    }
    List<Replies.Batch> batches = new ArrayList<>();
    for (; request.maxBytes() > 0 && sent < end && batches.size() < batchesInAnAnswer; sent++) {
      batches.add(new Replies.Batch("t", stream, "root.db", false, epoch, at(sent), at(sent + 1)));
      ByteBuffer event = Codec.encode(Event.ofRegion(Event.Kind.DELETE, "root.db", false));
      ByteBuffer change = ByteBuffer.allocate(ChangeLayout.HEADER_BYTES + event.remaining());
      change.put(ChangeLayout.EVENT).putInt(event.remaining());
      change.putLong(0).putLong(sent).putLong(0).putLong(sent + 1).putLong(0).putLong(sent);
      buffers.add(change.put(event).flip());
    }
    return new Replies.Poll(
        batches,
        List.of(new Replies.Cursor("t", stream, "root.db", epoch, at(sent), sent == end, 0, null)));
  }

  private Replies.Commit commit(Requests.Commit request) {
    committed = request.progress().get(0).position().offset();
    return new Replies.Commit(List.of());
  }

  private Replies.Seek seek(Requests.Seek request) {
    LogPosition from = at(committed);
    long to = request.streams().isEmpty() ? 0 : request.streams().get(0).position().offset();
    if (!request.preview()) {
      committed = to;
      sent = to;
      epoch++;
    }
    return new Replies.Seek(List.of(new Replies.Move(stream, "root.db", from, at(to), epoch)));
  }

  private Replies.Status status() {
    Replies.Queue queue =
        new Replies.Queue(
            stream, "root.db", Replies.State.CAUGHT_UP, null, at(0), at(0), 0, 0, 0, 0, 0, 0);
    Replies.Group group = new Replies.Group("t", "g", "root", List.of(), null, List.of(queue));
    return new Replies.Status(groupExists ? List.of(group) : List.of());
  }

  private Replies.History history() {
    return new Replies.History(
        List.of(new Replies.StreamHistory(stream, "root.db", at(0), at(committed), false)),
        List.copyOf(cluster.removals));
  }

  private static LogPosition at(long offset) {
    return LogPosition.at(0, offset);
  }
}
