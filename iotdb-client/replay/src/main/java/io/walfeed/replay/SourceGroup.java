package io.walfeed.replay;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The replay's group in IoTDB, as a run's decisions see it. {@link Feed} is the real one. */
interface SourceGroup {
  TopicInfo describe();

  /** See {@link IotdbReader#requireFullView}. */
  void requireFullView(TopicInfo topic);

  /** False also if it has expired. */
  boolean exists();

  /** The members that the group still has after a moment's wait for dead ones to go. */
  List<String> members() throws InterruptedException;

  /**
   * Joins the group, creating it if need be, and says where it stands.
   *
   * @param expectedNodes if one of these has left without a record, that is waited for a moment
   */
  Survey join(Set<Integer> expectedNodes) throws InterruptedException;

  /** Whether {@link #seek} would succeed. */
  boolean acceptsSeek(StreamId stream, LogPosition position);

  /** Moves the group to the mark, and returns that with the new epoch. */
  Mark seek(StreamId stream, Mark mark);

  /** Lets the source drop what the target has stored. */
  void acknowledge(Map<StreamId, Mark> marks);

  /** The DataNodes that are not being read. It asks no server. */
  Set<Integer> missingNodes();

  /** Asks the cluster. */
  DataNodes nodes();
}
