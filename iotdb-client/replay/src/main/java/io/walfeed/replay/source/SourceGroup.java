package io.walfeed.replay.source;

import io.walfeed.client.Position;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.support.DataNodes;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** The replay's consumer group: {@link IotdbGroup}, or a simulation of it in tests. */
public interface SourceGroup {
  TopicInfo describe();

  /** See {@link IotdbReader#requireReadAccess}. */
  void requireReadAccess(TopicInfo topic);

  /** False also if the group has expired. */
  boolean exists();

  /** The group's members, after a short wait for dead ones to be dropped. */
  List<String> members() throws InterruptedException;

  /** Puts out the members that are replays, if the agents can. The caller has fenced them. */
  void evictReplays();

  /**
   * Joins the group, creating it if need be. If one of the expected DataNodes has left the cluster,
   * this waits briefly for the record of its removal.
   */
  GroupSnapshot join(Set<Integer> expectedNodes) throws InterruptedException;

  /** Whether {@link #seek} would succeed. */
  boolean acceptsSeek(Position position);

  /** Moves the group to the position, and returns its new epoch in that stream. */
  long seek(Position position);

  /** Commits the checkpoints in the group, so that IoTDB may delete the WAL before them. */
  void acknowledge(Collection<Checkpoint> checkpoints);

  /** The DataNodes that are not being read. This asks no server. */
  Set<Integer> missingNodes();

  /** Whether replicas have writes of another DataNode that the group has yet to commit. */
  boolean awaitsReplicas();

  /** Asks the cluster for its DataNodes. */
  DataNodes nodes();
}
