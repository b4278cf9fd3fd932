package io.walfeed.group;

import java.io.IOException;

/** What the agent keeps on the ConfigNode. A write returns once every DataNode has been told. */
public interface ConfigNodeStore {
  /** Registering twice is no error. */
  void register(Registration registration) throws IOException;

  void unregister(GroupKey key) throws IOException;

  /** Whether the ConfigNode has a topic of that name and creation time. */
  boolean hasTopic(String name, long createdMs) throws IOException;

  /** DataNodes that are added later are told too. */
  void recordRemoval(NodeRemoval removal) throws IOException;

  /**
   * Returns the revision that the ConfigNode has under that number. Another may have come first.
   */
  StoredRevision recordRevision(StoredRevision revision) throws IOException;

  void forgetRevision(StoredRevision revision) throws IOException;
}
