package io.walfeed.replay;

import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * One replay's durable state, as a run's decisions see it. Changes take effect together, at {@link
 * #commit} or {@link #begin}. {@link StoredState} is the real one.
 */
interface TargetState {
  /** What the target knows of a DataNode. The names are stored. */
  enum NodeState {
    /** It has not answered since the replay began. Its streams start where the group began. */
    UNREAD,
    /** Any stream of it that has no mark is newer than the replay, and so is owed whole. */
    FOLLOWED,
    /** It has left, drained or with a gap recorded. */
    LEFT
  }

  /** The statement that makes the target forget this replay. */
  String forgettingSql();

  /** Null if it has never begun. */
  Store.@Nullable History history() throws SQLException;

  /** Starts the next run, and commits. */
  Store.History begin(Identity identity) throws SQLException;

  Resumption.Stored progress() throws SQLException;

  void advance(StreamId stream, Mark mark) throws SQLException;

  void discardReceipts(StreamId stream) throws SQLException;

  void save(int node, NodeState state) throws SQLException;

  List<Gap> gaps() throws SQLException;

  void add(Gap gap) throws SQLException;

  void forgetGaps() throws SQLException;

  List<Copy> copies() throws SQLException;

  /** Records a copy that is still to do, or removes one that has had its last pass. */
  void save(Copy copy) throws SQLException;

  Map<UUID, Long> copyProgress() throws SQLException;

  void forgetCopyProgress() throws SQLException;

  void copiedUntil(long timeMs) throws SQLException;

  void save(TtlHistory.Stored ttls) throws SQLException;

  void commit() throws SQLException;
}
