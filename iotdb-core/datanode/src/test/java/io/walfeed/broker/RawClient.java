package io.walfeed.broker;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.endpoint.RpcReply;
import io.walfeed.group.Member;
import io.walfeed.group.RequestRefusedException;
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
import java.util.List;

/** One connection of Walfeed's protocol, a request at a time, for the topic {@code t}. */
public final class RawClient {
  public static final String TOPIC = "t";

  public final ClientConnection connection;
  private final BrokerRig rig;
  private final Broker broker;
  private final String group;
  private List<Replies.Cursor> cursors = List.of();

  public RawClient(BrokerRig rig, String group) {
    this.rig = rig;
    this.broker = rig.broker();
    this.group = group;
    this.connection = broker.connect();
  }

  /** Joins as {@code member}, with every feature but the short rows. */
  public static RawClient joined(BrokerRig rig, String group, String member) {
    RawClient client = new RawClient(rig, group);
    client.join(
        member, Feature.allNames().stream().filter(name -> !name.equals("short-rows")).toList());
    return client;
  }

  public Replies.Joined join(String member, List<String> features) {
    Requests.Join join = new Requests.Join(group, member, List.of(TOPIC), false, features);
    return call(RequestType.JOIN, join, Replies.Joined.class);
  }

  public <T> T call(RequestType type, Object request, Class<T> reply) {
    T answer = Codec.decode(send(type, Codec.encode(request)).get(0), reply);
    connection.replyMemory().release();
    return answer;
  }

  /** The reply stays unwritten. A failure is thrown. */
  List<ByteBuffer> send(RequestType type, ByteBuffer body) {
    RpcReply reply = broker.handle(connection, type.code(), body);
    if (!reply.isOk()) {
      Failure failure = Codec.decode(reply.body().get(0), Failure.class);
      throw new RequestRefusedException(failure.code(), failure.message());
    }
    return reply.body();
  }

  /** Polls until nothing more can be read. Each change is {@code INSERT} or its event's kind. */
  public List<String> drain() {
    List<String> changes = new ArrayList<>();
    for (List<Replies.Cursor> before = null; !cursors.equals(before); ) {
      before = cursors;
      rig.threads().runTasks();
      List<ByteBuffer> reply = send(RequestType.POLL, Codec.encode(new Requests.Poll(0, 1 << 20)));
      reply.subList(1, reply.size()).forEach(batch -> read(batch, changes));
      cursors = Codec.decode(reply.get(0), Replies.Poll.class).cursors();
      connection.replyMemory().release();
      if (cursors.stream().anyMatch(cursor -> !cursor.caughtUp() && cursor.failure() == null)) {
        before = null;
      }
    }
    return changes;
  }

  private static void read(ByteBuffer batch, List<String> into) {
    for (int at = 0; at < batch.limit(); at += ChangeLayout.HEADER_BYTES + batch.getInt(at + 1)) {
      ByteBuffer body = batch.slice(at + ChangeLayout.HEADER_BYTES, batch.getInt(at + 1));
      into.add(
          batch.get(at) == ChangeLayout.INSERT
              ? "INSERT"
              : Codec.decode(body, Event.class).kind().name());
    }
  }

  /** As of the last {@link #drain}. */
  public List<Replies.Cursor> cursors() {
    return cursors;
  }

  public List<String> drainAndCommit() {
    List<String> changes = drain();
    List<Requests.Progress> progress =
        cursors.stream()
            .map(at -> new Requests.Progress(at.stream(), at.epoch(), at.position()))
            .toList();
    call(RequestType.COMMIT, new Requests.Commit(TOPIC, group, progress), Replies.Commit.class);
    return changes;
  }

  public void seek(StreamId stream, LogPosition position) {
    List<Requests.SeekStream> streams = List.of(new Requests.SeekStream(stream, position));
    call(
        RequestType.SEEK,
        new Requests.Seek(TOPIC, group, Requests.Target.POSITIONS, 0, streams, false),
        Replies.Seek.class);
  }

  public void seekToBeginning() {
    call(
        RequestType.SEEK,
        new Requests.Seek(TOPIC, group, Requests.Target.BEGINNING, 0, List.of(), false),
        Replies.Seek.class);
  }

  public Replies.History history() {
    return call(RequestType.HISTORY, new Requests.Describe(TOPIC, group), Replies.History.class);
  }

  public Member member() {
    return connection.session().member();
  }

  public void disconnect() {
    broker.disconnected(connection);
  }

  public static String assertRefused(Failure.Code code, Runnable request, String... parts) {
    RequestRefusedException refusal = assertThrows(RequestRefusedException.class, request::run);
    assertEquals(refusal.getMessage(), code, refusal.code());
    for (String part : parts) {
      assertTrue(refusal.getMessage(), refusal.getMessage().contains(part));
    }
    return refusal.getMessage();
  }
}
