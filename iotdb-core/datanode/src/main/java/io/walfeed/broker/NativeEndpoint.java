package io.walfeed.broker;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The requests of our own client; see {@link RequestType}. */
final class NativeEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(NativeEndpoint.class);

  private static final Requests.Empty DONE = new Requests.Empty();

  private final Parts parts;
  private final Supplier<Replies.Hello> hello;
  private final NativePoll polls;
  private final Seeks seeks;
  private final StatusReport status;

  private final MemoryBudget.Account answers;

  NativeEndpoint(
      Parts parts,
      StatusReport status,
      Supplier<Replies.Hello> hello,
      MemoryBudget.Account answers) {
    this.answers = answers;
    this.parts = parts;
    this.status = status;
    this.hello = hello;
    this.polls = new NativePoll(parts);
    this.seeks = new Seeks(parts);
  }

  Reply handle(ClientSession connection, short code, ByteBuffer body) {
    try {
      parts.access().user();
      RequestType type = RequestType.of(code);
      if (type == null) {
        throw new IllegalArgumentException(
            "this agent knows no request of type " + code + "; upgrade it");
      }
      boolean namesStreams = type == RequestType.COMMIT || type == RequestType.SEEK;
      int limit = namesStreams ? Limits.LARGEST_POSITIONS_BYTES : Limits.LARGEST_REQUEST_BYTES;
      if (body.remaining() > limit) {
        throw new IllegalArgumentException(
            "a request of %d bytes is too large: the limit is %d"
                .formatted(body.remaining(), limit));
      }
      List<ByteBuffer> answer = answer(connection, type, body);
      connection.reply().hold(answers, answer.get(0).remaining());
      return Reply.ok(answer);
    } catch (Refusal e) {
      return failed(e.code, e.getMessage());
    } catch (IllegalArgumentException e) {
      return failed(Failure.Code.BAD_REQUEST, String.valueOf(e.getMessage()));
    } catch (IOException e) {
      return failed(Failure.Code.UNAVAILABLE, String.valueOf(e.getMessage()));
    } catch (RuntimeException | Error e) {
      LOG.error("Walfeed: a request of type {} failed", code, e);
      return failed(Failure.Code.UNAVAILABLE, e.toString());
    }
  }

  private List<ByteBuffer> answer(ClientSession connection, RequestType type, ByteBuffer body)
      throws IOException {
    return switch (type) {
      case HELLO -> one(hello.get());
      case DESCRIBE -> one(describe(Codec.decode(body, Requests.Describe.class)));
      case JOIN -> one(join(connection, Codec.decode(body, Requests.Join.class)));
      case POLL -> polls.poll(connection, Codec.decode(body, Requests.Poll.class));
      case COMMIT -> one(commit(Codec.decode(body, Requests.Commit.class)));
      case SEEK -> one(seeks.seek(Codec.decode(body, Requests.Seek.class)));
      case STATUS -> List.of(status.encode(parts.access()::controls));
      case DELETE_GROUP -> one(delete(Codec.decode(body, Requests.DeleteGroup.class)));
      case HISTORY -> one(history(Codec.decode(body, Requests.Describe.class)));
      case LEAVE -> {
        Member member = connection.member;
        if (member != null && member.wasToldOfGaps) {
          member.subscriptions.forEach(Subscription::takeGap);
        }
        parts.leave(connection);
        yield one(DONE);
      }
    };
  }

  private static List<ByteBuffer> one(Object reply) {
    return List.of(Codec.encode(reply));
  }

  private static Reply failed(Failure.Code code, String cause) {
    String message = Limits.shorten(cause);
    return new Reply(RequestType.STATUS_FAILED, message, one(new Failure(code, message)));
  }

  private Replies.Description describe(Requests.Describe request) throws IOException {
    Topic topic = parts.topics().require(request.topic());
    parts.access().requireRead(topic);
    String group = request.group();
    Subscription subscription = group == null ? null : parts.access().openLive(topic, group);
    List<Replies.Stream> streams = new ArrayList<>();
    long deadline = RegionTap.barrierDeadline();
    parts.subscriptions().awaitNewQueues(subscription);
    for (RegionLog log : parts.subscriptions().logsOf(topic)) {
      if (log.isRetained() || !log.isRetired()) {
        parts.subscriptions().awaitWrites(log, deadline);
        ConsensusPrefetchingQueue queue = subscription == null ? null : subscription.queueOf(log);
        CommitState.Progress progress = queue == null ? null : queue.progress();
        LogPosition end = log.tail().position();
        streams.add(
            new Replies.Stream(
                parts.streamOf(log),
                log.name().database(),
                log.isRetained() ? log.beginning() : end,
                end,
                log.isRetired(),
                progress == null ? null : progress.position(),
                progress == null ? 0 : progress.epoch()));
      }
    }
    return new Replies.Description(
        topic.name(),
        topic.createdMs(),
        topic.tableModel(),
        topic.attributes(),
        topic.startTime(),
        topic.endTime(),
        streams);
  }

  private Replies.History history(Requests.Describe request) {
    String group = request.group();
    if (group == null) {
      throw new IllegalArgumentException("group is missing");
    }
    Subscription subscription =
        parts.access().openLive(parts.topics().require(request.topic()), group);
    parts.subscriptions().awaitNewQueues(subscription);
    int node = parts.host().facts().nodeId();
    return new Replies.History(
        subscription.history().stream()
            .map(
                stream ->
                    new Replies.StreamHistory(
                        new StreamId(node, stream.region(), stream.incarnation()),
                        stream.database(),
                        stream.start(),
                        stream.committed().selectedEnd(),
                        stream.gone()))
            .toList(),
        parts.cluster().removedNodes(subscription));
  }

  private Replies.Joined join(ClientSession connection, Requests.Join request) throws IOException {
    Limits.requireName("member", request.member());
    List<Topic> topics = request.topics().stream().distinct().map(parts.topics()::require).toList();
    topics.forEach(parts.access()::requireRead);
    parts.leave(connection);
    Member member = new Member(request.member(), BatchSpec.Format.CHANGES, parts.nowMs());
    connection.member = member;
    try {
      for (Topic topic : topics) {
        parts.groups().join(topic, request.group(), member, request.temporary());
      }
      connection.joined = request;
    } finally {
      if (connection.joined == null) {
        parts.leave(connection);
      }
    }
    if (!Feature.parse(request.features()).contains(Feature.EXPIRY_IN_JOIN)) {
      return new Replies.Joined(null);
    }
    member.wasToldOfGaps = true;
    List<String> gaps =
        member.subscriptions.stream()
            .map(Subscription::untoldGap)
            .filter(Objects::nonNull)
            .toList();
    return new Replies.Joined(gaps.isEmpty() ? null : String.join("; ", gaps));
  }

  private Replies.Commit commit(Requests.Commit request) {
    Subscription subscription =
        parts.access().openLive(parts.topics().require(request.topic()), request.group());
    List<StreamId> ignored = new ArrayList<>();
    for (Requests.Progress progress : request.progress()) {
      ConsensusPrefetchingQueue queue = parts.queueOf(subscription, progress.stream());
      if (queue == null
          || subscription.isDamaged()
          || !queue.commit(progress.epoch(), progress.position())) {
        ignored.add(progress.stream());
      }
    }
    return new Replies.Commit(ignored);
  }

  private Requests.Empty delete(Requests.DeleteGroup request) throws IOException {
    parts
        .groups()
        .delete(parts.access().open(parts.topics().require(request.topic()), request.group()));
    return DONE;
  }
}
