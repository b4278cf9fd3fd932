package io.walfeed.replay;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.protocol.StreamId;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The replay's side of the source: its group, and the thread that reads it. */
final class Feed implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final long FETCH_AHEAD_BYTES = 16 << 20;
  private static final int MEMBER_CHECKS = 12;
  private static final long MEMBER_CHECK_MS = 250;

  private final ReplayOptions options;
  private final WalfeedAdmin admin;
  private final WalfeedConsumer consumer;

  Feed(ReplayOptions options) {
    this.options = options;
    admin = WalfeedAdmin.connect(options.source);
    consumer =
        WalfeedConsumer.builder(options.source)
            .group(options.name)
            .name("replay")
            .fetchAheadBytes(FETCH_AHEAD_BYTES)
            .build();
  }

  static StreamId id(RegionStream stream) {
    return new StreamId(stream.node(), stream.region(), stream.incarnation());
  }

  static Identity identity(TopicInfo topic, String schema, boolean narrow) {
    Precision precision =
        switch (topic.timePrecision()) {
          case NANOSECONDS -> Precision.NS;
          case MICROSECONDS -> Precision.US;
          default -> Precision.MS;
        };
    return new Identity(
        topic.clusterId(), topic.name(), topic.created().toEpochMilli(), precision, schema, narrow);
  }

  TopicInfo describe() {
    return admin.describe(options.topic);
  }

  boolean groupExists() {
    try {
      admin.describe(options.topic, options.name);
      return true;
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP) {
        throw e;
      }
      return false;
    }
  }

  /** The members that the group still has after a moment's wait for dead ones to go. */
  List<String> members() throws InterruptedException {
    for (int check = 1; ; check++) {
      List<String> members =
          admin.status().groups().stream()
              .filter(g -> g.topic().equals(options.topic) && g.group().equals(options.name))
              .flatMap(group -> group.members().stream())
              .toList();
      if (members.isEmpty() || check == MEMBER_CHECKS) {
        return members;
      }
      Thread.sleep(MEMBER_CHECK_MS);
    }
  }

  /** Joins the group, creating it if need be, and says where it stands. */
  List<Resumption.Standing> join() {
    consumer.subscribe(options.topic);
    List<Resumption.Standing> standings = new ArrayList<>();
    for (TopicInfo.Range range : consumer.describe().streams()) {
      Position committed = range.committed();
      if (committed != null) {
        standings.add(
            new Resumption.Standing(
                id(range.stream()),
                range.beginning().place(),
                committed.place(),
                committed.epoch()));
      }
    }
    return standings;
  }

  /** Moves the group to the mark, and returns that with the new epoch. */
  Mark seek(StreamId stream, Mark mark) {
    Position target = position(stream, mark);
    try {
      consumer.seek(target);
    } catch (WalfeedException e) {
      if (e.kind() == WalfeedException.Kind.OUT_OF_RANGE) {
        throw new StartOver(e.getMessage(), e);
      }
      throw e;
    }
    Position now = consumer.positions().get(target.stream());
    if (now == null || now.epoch() < 0) {
      throw new StartOver(Origin.describe(stream) + " went away while the replay started", null);
    }
    return new Mark(mark.position(), now.epoch(), mark.arrivalMs());
  }

  private static Position position(StreamId stream, Mark mark) {
    return Position.of(
        new RegionStream(stream.node(), stream.region(), stream.incarnation()), mark.position());
  }

  /** Lets the source drop what the target has stored. */
  void acknowledge(Map<StreamId, Mark> marks) {
    List<Position> positions = new ArrayList<>();
    marks.forEach((stream, mark) -> positions.add(position(stream, mark)));
    consumer.commit(positions);
  }

  Set<Integer> missingNodes() {
    return consumer.missingNodes();
  }

  /** Feeds the pipeline until either ends. */
  void startReading(Pipeline pipeline, Map<StreamId, Mark> start) {
    Thread reader =
        new Thread(
            () -> {
              try {
                Changes changes = new Changes();
                boolean open = true;
                while (open) {
                  open = pipeline.admit(read(changes, start).iterator());
                }
              } catch (InterruptedException | RuntimeException | Error e) {
                pipeline.fail(e);
              }
            },
            "replay-reader");
    reader.setDaemon(true);
    reader.start();
  }

  private List<Work> read(Changes changes, Map<StreamId, Mark> start) {
    List<Work> work = new ArrayList<>();
    for (Change change : consumer.poll(POLL)) {
      checkEpoch(change.position(), start);
      work.add(changes.toWork(change));
    }
    for (Position position : consumer.positions().values()) {
      checkEpoch(position, start);
      work.add(new Work.Skip(id(position.stream()), position.place()));
    }
    return work;
  }

  private void checkEpoch(Position position, Map<StreamId, Mark> start) {
    Mark mark = start.get(id(position.stream()));
    if (position.epoch() != (mark == null ? 0 : mark.epoch())) {
      throw new StartOver("group " + options.name + " was moved in " + position.stream(), null);
    }
  }

  @Override
  public void close() {
    consumer.close();
    admin.close();
  }
}
