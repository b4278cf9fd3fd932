package io.walfeed.cluster;

/**
 * A DataNode of the cluster, with the address at which clients reach it.
 *
 * @param status as the ConfigNode last saw it: Running, Unknown, Removing or ReadOnly
 */
public record DataNodeInfo(int id, String host, int port, String status) {
  /** The ConfigNode reports a status only as text, which may be followed by a reason. */
  public boolean isDown() {
    return status.startsWith("Unknown");
  }

  /** A DataNode that is being removed keeps that status after it has stopped. */
  boolean isUp() {
    return !isDown() && !status.startsWith("Removing");
  }
}
