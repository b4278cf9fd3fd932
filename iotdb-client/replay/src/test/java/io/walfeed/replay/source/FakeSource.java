package io.walfeed.replay.source;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/** A cluster with one topic and one group, whose WAL is a list and whose positions are indexes. */
public final class FakeSource implements SourceGroup {
  public boolean awaitsReplicas;
  public int askedForReplicas;

  /** One write. Its id is also its timestamp. */
  public record Write(long id, boolean selected, long arrivalMs) {}

  /** One region on one node, with the group's state in it. */
  public static final class Log {
    public final RegionStream id;
    public final List<Write> writes = new ArrayList<>();
    public int beginning;
    public int start;
    public int committed;
    int selectedEnd;
    public long epoch;
    public boolean gone;

    /** Where the consumer reads next. */
    public int cursor;

    Log(RegionStream id) {
      this.id = id;
    }

    public Position at(int index) {
      return Position.of(id, 0, index, 0);
    }

    TopicInfo.Range range() {
      return new TopicInfo.Range(id, database(), at(beginning), at(writes.size()), null, false);
    }

    public String database() {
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

    public void move(int position) {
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
  public final Set<Integer> nodes = new TreeSet<>(Set.of(1, 2));
  public final Set<Integer> down = new TreeSet<>();
  final Map<Integer, Boolean> removed = new HashMap<>();

  /** The selected writes that a query returns, with their databases. */
  public final Map<Long, String> stored = new HashMap<>();

  public boolean groupExists;
  public boolean keepsHistory = true;
  public boolean hidesSeries;
  public long nowMs = 1_000_000;
  private long nextId;
  private int nextRegion;

  private static int index(Position position) {
    return (int) position.sortKey()[1];
  }

  public Log addRegion(int node) {
    Log log = new Log(new RegionStream(node, ++nextRegion, 7));
    logs.add(log);
    return log;
  }

  /** The same region on another node. */
  public Log addReplica(Log of, int node) {
    Log log = new Log(new RegionStream(node, of.id.region(), 7));
    logs.add(log);
    return log;
  }

  public void write(Log log, boolean selected) {
    log.writes.add(new Write(++nextId, selected, ++nowMs));
    if (selected) {
      stored.put(nextId, log.database());
    }
    log.commit(0);
  }

  /** Restores the stream from a backup that had so many writes, which takes a while. */
  public void cutBack(Log log, int length) {
    List<Write> lost = log.writes.subList(length, log.writes.size());
    lost.forEach(write -> stored.remove(write.id));
    lost.clear();
    log.beginning = Math.min(log.beginning, length);
    log.committed = Math.min(log.committed, length);
    log.selectedEnd = Math.min(log.selectedEnd, length);
    nowMs += 10_000;
  }

  public void remove(int node, boolean leavesRecord) {
    if (leavesRecord) {
      removed.put(node, logs.stream().filter(l -> l.id.node() == node).allMatch(Log::isDrained));
    }
    nodes.remove(node);
    down.remove(node);
    logs.removeIf(log -> log.id.node() == node);
  }

  public List<Log> served() {
    return logs.stream().filter(log -> !log.gone && !down.contains(log.id.node())).toList();
  }

  private Log log(RegionStream stream) {
    return logs.stream().filter(log -> log.id.equals(stream)).findAny().orElseThrow();
  }

  @Override
  public TopicInfo describe() {
    List<TopicInfo.Range> ranges = served().stream().map(Log::range).toList();
    return topic(false, Map.of(), ranges, Set.copyOf(down));
  }

  public static TopicInfo topic(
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
  public void requireReadAccess(TopicInfo topic) {
    if (hidesSeries) {
      throw new FatalException("GRANT READ_SCHEMA");
    }
  }

  @Override
  public boolean exists() {
    return groupExists;
  }

  @Override
  public void evictReplays() {}

  @Override
  public List<String> members() {
    return List.of();
  }

  @Override
  public GroupSnapshot join(Set<Integer> expectedNodes) {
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
    List<GroupSnapshot.StreamState> streams = new ArrayList<>();
    List<GroupHistory.Stream> gone = new ArrayList<>();
    for (Log log : logs) {
      log.cursor = log.committed;
      GroupHistory.Stream past =
          new GroupHistory.Stream(
              log.id, log.database(), log.at(log.start), log.at(log.selectedEnd), log.gone);
      if (served().contains(log)) {
        streams.add(
            new GroupSnapshot.StreamState(
                log.range(), log.at(log.committed), log.epoch, keepsHistory ? past : null));
      } else if (keepsHistory && !down.contains(log.id.node())) {
        gone.add(past);
      }
    }
    return new GroupSnapshot(
        streams,
        gone,
        Set.copyOf(nodes),
        Set.copyOf(down),
        keepsHistory ? Map.copyOf(removed) : Map.of());
  }

  @Override
  public boolean acceptsSeek(Position position) {
    Log log = log(position.stream());
    return index(position)
        >= (keepsHistory ? Math.min(log.beginning, log.selectedEnd) : log.beginning);
  }

  @Override
  public long seek(Position position) {
    if (!acceptsSeek(position)) {
      throw new AssertionError("a seek to WAL that is gone");
    }
    log(position.stream()).move(index(position));
    return log(position.stream()).epoch;
  }

  @Override
  public void acknowledge(Collection<Checkpoint> checkpoints) {
    for (Checkpoint checkpoint : checkpoints) {
      served().stream()
          .filter(log -> log.id.equals(checkpoint.position().stream()))
          .forEach(log -> log.commit(index(checkpoint.position())));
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

  @Override
  public boolean awaitsReplicas() {
    askedForReplicas++;
    return awaitsReplicas;
  }
}
