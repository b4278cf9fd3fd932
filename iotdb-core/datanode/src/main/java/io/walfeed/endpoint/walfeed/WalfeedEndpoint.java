package io.walfeed.endpoint.walfeed;

import io.walfeed.endpoint.RpcReply;
import io.walfeed.group.AccessControl;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.queue.MemoryBudget;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** Decodes each {@link RequestType} of Walfeed's client, and passes it to its handler. */
public final class WalfeedEndpoint {

  private final AccessControl access;
  private final MemoryBudget.Account replyMemory;
  private final GroupHandler groups;
  private final WalfeedPollHandler polls;
  private final SeekHandler seeks;
  private final ClaimHandler claims;
  private final MemberHandler members;
  private final DescribeHandler descriptions;
  private final TopicHandler topics;
  private final StatusHandler status;
  private final OutageHandler outages;

  public WalfeedEndpoint(
      AccessControl access,
      MemoryBudget.Account replyMemory,
      GroupHandler groups,
      WalfeedPollHandler polls,
      SeekHandler seeks,
      ClaimHandler claims,
      MemberHandler members,
      DescribeHandler descriptions,
      TopicHandler topics,
      StatusHandler status,
      OutageHandler outages) {
    this.outages = outages;
    this.access = access;
    this.replyMemory = replyMemory;
    this.groups = groups;
    this.polls = polls;
    this.seeks = seeks;
    this.claims = claims;
    this.members = members;
    this.descriptions = descriptions;
    this.topics = topics;
    this.status = status;
  }

  public RpcReply handle(WalfeedSession session, short code, ByteBuffer body) {
    try {
      access.requireUser();
      RequestType type = RequestType.of(code);
      if (type == null) {
        throw new IllegalArgumentException(
            "this agent knows no request of type " + code + "; upgrade it");
      }
      boolean namesStreams =
          type == RequestType.COMMIT || type == RequestType.SEEK || type == RequestType.CLAIM;
      int limit =
          namesStreams
              ? RequestLimits.LARGEST_POSITIONS_BYTES
              : RequestLimits.LARGEST_REQUEST_BYTES;
      if (body.remaining() > limit) {
        throw new IllegalArgumentException(
            "a request of %d bytes is too large: the limit is %d"
                .formatted(body.remaining(), limit));
      }
      List<ByteBuffer> answer = answer(session, type, body);
      session.client.replyMemory().hold(replyMemory, answer.get(0).remaining());
      return RpcReply.ok(answer);
    } catch (RequestRefusedException e) {
      return RpcReply.failed(
          e.code(), e.getMessage(), code == RequestType.HELLO.code() ? Feature.allNames() : null);
    } catch (IOException | RuntimeException | Error e) {
      return RpcReply.thrown(code, e);
    }
  }

  private List<ByteBuffer> answer(WalfeedSession session, RequestType type, ByteBuffer body)
      throws IOException {
    return switch (type) {
      case HELLO -> encode(status.hello());
      case STATUS -> List.of(status.encodeStatus(access::mayControl));
      case DESCRIBE -> encode(descriptions.describe(Codec.decode(body, Requests.Describe.class)));
      case HISTORY -> encode(descriptions.history(Codec.decode(body, Requests.Describe.class)));
      case JOIN -> encode(groups.join(session, Codec.decode(body, Requests.Join.class)));
      case POLL -> polls.poll(session, Codec.decode(body, Requests.Poll.class));
      case COMMIT -> encode(groups.commit(Codec.decode(body, Requests.Commit.class)));
      case SEEK -> encode(seeks.seek(Codec.decode(body, Requests.Seek.class)));
      case END_WAITS -> encode(groups.endWaits(Codec.decode(body, Requests.EndWaits.class)));
      case CLAIM -> encode(claims.claim(Codec.decode(body, Requests.Claim.class)));
      case WAKE -> encode(groups.wake(Codec.decode(body, Requests.NamedMember.class)));
      case MEMBERS -> encode(members.list());
      case EVICT -> encode(members.evict(Codec.decode(body, Requests.NamedMember.class)));
      case LIST_TOPICS -> encode(topics.list());
      case ALTER_TOPIC -> encode(topics.alter(Codec.decode(body, Requests.AlterTopic.class)));
      case HISTORY_PARTS ->
          encode(topics.historyParts(Codec.decode(body, Requests.HistoryParts.class)));
      case OUTAGES -> encode(outages.list());
      case RETIRE -> encode(outages.retire(Codec.decode(body, Requests.Retire.class)));
      case LEAVE -> encode(groups.leave(session));
      case DELETE_GROUP -> encode(groups.delete(Codec.decode(body, Requests.DeleteGroup.class)));
    };
  }

  private static List<ByteBuffer> encode(Object reply) {
    return List.of(Codec.encode(reply));
  }
}
