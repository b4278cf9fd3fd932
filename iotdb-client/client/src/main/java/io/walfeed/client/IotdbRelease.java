package io.walfeed.client;

import io.walfeed.protocol.Replies;

/** What the release of IoTDB that a DataNode runs can do. */
public final class IotdbRelease {
  private final Replies.Iotdb reply;

  IotdbRelease(Replies.Iotdb reply) {
    this.reply = reply;
  }

  /**
   * As its jars name it, such as {@code 2.0.5}. Use it for display, and the other methods for
   * decisions.
   */
  public String name() {
    return reply.release();
  }

  /** False on IoTDB 1.3. */
  public boolean hasTableModel() {
    return reply.tableModel();
  }

  /**
   * Whether an {@link Insert} into a table has the ATTRIBUTE columns that were written. From 2.0.4
   * IoTDB does not write them to its WAL, so they can only be read by query.
   */
  public boolean logsAttributes() {
    return reply.attributesInWal();
  }

  @Override
  public String toString() {
    return "IoTDB " + name();
  }
}
