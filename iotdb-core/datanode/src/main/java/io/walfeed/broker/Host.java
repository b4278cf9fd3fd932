package io.walfeed.broker;

import io.walfeed.endpoint.official.HeartbeatForm;
import io.walfeed.protocol.Replies;
import io.walfeed.topic.Syntax;
import io.walfeed.transcode.ConsumerDialect;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the broker needs of the DataNode and its cluster. */
public interface Host {
  /**
   * What is fixed once the DataNode has started its WAL.
   *
   * @param rebootTimes tells this run's commit contexts from an earlier run's
   * @param largestFrameBytes the host closes a connection on which it would write a larger frame
   * @param consumers the dialect of the host's own subscription
   * @param problems why this DataNode cannot serve incremental topics, if it cannot
   */
  record Facts(
      int nodeId,
      int rebootTimes,
      String clusterId,
      String timePrecision,
      Path systemDirectory,
      List<Path> walRoots,
      int walBufferBytes,
      int largestFrameBytes,
      Replies.Iotdb iotdb,
      ConsumerDialect consumers,
      HeartbeatForm heartbeat,
      List<String> problems) {}

  /** Which parts of a login the ConfigNode has stored with the members of a consumer group. */
  record StoredLogin(boolean user, boolean password) {}

  Facts facts();

  Syntax syntax();

  /** Who has logged in on the calling thread's connection. */
  @Nullable String currentUser();

  /** Whether that is IoTDB's administrator. */
  boolean isAdministrator();

  /** What that login asked for: {@code tree} or {@code table}. Null from a client of 1.3. */
  @Nullable String loginDialect();

  boolean mayRead(String user, String pathPattern);

  /** With no table, it asks about every table that the database has or will have. */
  boolean maySelect(String user, String database, @Nullable String table);

  List<String> tableDatabases();

  List<String> tablesOf(String database);

  /** Null for a consumer group that has no members. */
  @Nullable StoredLogin storedLogin(String group);

  /** Lets the host's own subscription answer, on the calling thread's connection. */
  Reply stock(short type, ByteBuffer body);

  Set<String> subscribedTopics(String group, String consumer);

  /** Asks another DataNode. False if there is no way to tell. */
  default boolean lacksAgent(Replies.Node node) throws IOException {
    return false;
  }

  /** Asks the ConfigNode, as do the methods below. */
  List<Replies.Node> nodes() throws IOException;

  /** Returns once every DataNode has been told. Registering twice is no error. */
  void register(Registration registration) throws IOException;

  void unregister(GroupKey key) throws IOException;

  /** Whether the ConfigNode has that life of the topic. */
  boolean hasTopic(String name, long createdMs) throws IOException;

  /** Tells every DataNode, also those added later. */
  void recordRemoval(NodeRemoval removal) throws IOException;
}
