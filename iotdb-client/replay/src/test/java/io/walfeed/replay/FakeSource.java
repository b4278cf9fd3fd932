package io.walfeed.replay;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/** A cluster with one topic and one group, whose WAL is a list and whose positions are indexes. */
final class FakeSource implements SourceGroup {
  /** One write. Its id is also its timestamp. */
  record Write(long id, boolean selected, long arrivalMs) {}

  /** One region on one node, with the group's state in it. */
  static final class Log {
    final StreamId id;
    final List<Write> writes = new ArrayList<>();
    int beginning;
    int start;
    int committed;
    int selectedEnd;
    long epoch;
    boolean gone;

    /** Where the consumer reads next. */
    int cursor;

    Log(StreamId id) {
      this.id = id;
    }

    String database() {
      return "root.db" + id.region();
    }

    /** As the agent does, it also passes over what the topic does not select. */
    void commit(int position) {
      for (; committed < writes.size(); committed++) {
        if (writes.get(committed).selected && committed >= position) {
          break;
        }
        selectedEnd = writes.get(committed).selected ? committed + 1 : selectedEnd;
      }
    }

    void move(int position) {
      committed = Math.max(position, beginning);
      selectedEnd = committed;
      cursor = committed;
      epoch++;
    }

    boolean isDrained() {
      return writes.subList(committed, writes.size()).stream().noneMatch(Write::selected);
    }
  }

  final List<Log> logs = new ArrayList<>();
  final Set<Integer> nodes = new TreeSet<>(Set.of(1, 2));
  final Set<Integer> down = new TreeSet<>();
  final Map<Integer, Boolean> removed = new HashMap<>();

  /** The selected writes that a query returns, with their databases. */
  final Map<Long, String> stored = new HashMap<>();

  boolean groupExists;
  boolean keepsHistory = true;
  boolean hidesSeries;
  long nowMs = 1_000_000;
  private long nextId;
  private int nextRegion;

  static LogPosition at(int index) {
    return LogPosition.at(0, index);
  }

  Log addRegion(int node) {
    Log log = new Log(new StreamId(node, ++nextRegion, 7));
    logs.add(log);
    return log;
  }

  void write(Log log, boolean selected) {
    log.writes.add(new Write(++nextId, selected, ++nowMs));
    if (selected) {
      stored.put(nextId, log.database());
    }
    log.commit(0);
  }

  /** Restores the stream from a backup that had so many writes, which takes a while. */
  void cutBack(Log log, int length) {
    List<Write> lost = log.writes.subList(length, log.writes.size());
    lost.forEach(write -> stored.remove(write.id));
    lost.clear();
    log.beginning = Math.min(log.beginning, length);
    log.committed = Math.min(log.committed, length);
    log.selectedEnd = Math.min(log.selectedEnd, length);
    nowMs += 10_000;
  }

  void remove(int node, boolean leavesRecord) {
    if (leavesRecord) {
      removed.put(node, logs.stream().filter(l -> l.id.node() == node).allMatch(Log::isDrained));
    }
    nodes.remove(node);
    down.remove(node);
    logs.removeIf(log -> log.id.node() == node);
  }

  List<Log> served() {
    return logs.stream().filter(log -> !log.gone && !down.contains(log.id.node())).toList();
  }

  private Log log(StreamId stream) {
    return logs.stream().filter(log -> log.id.equals(stream)).findAny().orElseThrow();
  }

  @Override
  public TopicInfo describe() {
    List<TopicInfo.Range> ranges = new ArrayList<>();
    for (Log log : served()) {
      RegionStream stream = new RegionStream(log.id.node(), log.id.region(), log.id.incarnation());
      Position beginning = Position.of(stream, at(log.beginning));
      Position end = Position.of(stream, at(log.writes.size()));
      ranges.add(new TopicInfo.Range(stream, log.database(), beginning, end, null, false));
    }
    return topic(false, Map.of(), ranges, Set.copyOf(down));
  }

  static TopicInfo topic(
      boolean tableModel,
      Map<String, String> attributes,
      List<TopicInfo.Range> ranges,
      Set<Integer> missingNodes) {
    return new TopicInfo(
        "t",
        Instant.EPOCH,
        tableModel,
        attributes,
        Long.MIN_VALUE,
        Long.MAX_VALUE,
        "cluster",
        TimeUnit.MILLISECONDS,
        ranges,
        missingNodes);
  }

  @Override
  public void requireFullView(TopicInfo topic) {
    if (hidesSeries) {
      throw new ReplayException("GRANT READ_SCHEMA");
    }
  }

  @Override
  public boolean exists() {
    return groupExists;
  }

  @Override
  public List<String> members() {
    return List.of();
  }

  @Override
  public Survey join(Set<Integer> expectedNodes) {
    if (!groupExists) {
      groupExists = true;
      removed.clear();
      logs.removeIf(log -> log.gone);
      for (Log log : logs) {
        log.move(log.writes.size());
        log.start = log.committed;
        log.epoch = 0;
      }
    }
    List<Survey.Standing> standings = new ArrayList<>();
    List<Survey.Gone> gone = new ArrayList<>();
    for (Log log : logs) {
      log.cursor = log.committed;
      Survey.Past past = new Survey.Past(at(log.start), at(log.selectedEnd));
      if (served().contains(log)) {
        standings.add(
            new Survey.Standing(
                log.id,
                log.database(),
                at(log.beginning),
                at(log.writes.size()),
                at(log.committed),
                log.epoch,
                keepsHistory ? past : null));
      } else if (keepsHistory && !down.contains(log.id.node())) {
        gone.add(new Survey.Gone(log.id, log.database(), past));
      }
    }
    return new Survey(
        standings,
        gone,
        Set.copyOf(nodes),
        Set.copyOf(down),
        keepsHistory ? Map.copyOf(removed) : Map.of());
  }

  @Override
  public boolean acceptsSeek(StreamId stream, LogPosition position) {
    Log log = log(stream);
    return position.offset()
        >= (keepsHistory ? Math.min(log.beginning, log.selectedEnd) : log.beginning);
  }

  @Override
  public Mark seek(StreamId stream, Mark mark) {
    if (!acceptsSeek(stream, mark.position())) {
      throw new AssertionError("a seek to WAL that is gone");
    }
    log(stream).move((int) mark.position().offset());
    return new Mark(mark.position(), log(stream).epoch, mark.arrivalMs());
  }

  @Override
  public void acknowledge(Map<StreamId, Mark> marks) {
    for (Log log : served()) {
      if (marks.containsKey(log.id)) {
        log.commit((int) marks.get(log.id).position().offset());
      }
    }
  }

  @Override
  public Set<Integer> missingNodes() {
    return Set.copyOf(down);
  }

  @Override
  public DataNodes nodes() {
    return new DataNodes(Set.copyOf(nodes), Set.copyOf(down), List.of());
  }
}
