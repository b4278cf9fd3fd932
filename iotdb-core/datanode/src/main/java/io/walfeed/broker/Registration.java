package io.walfeed.broker;

/**
 * The cluster's record that a group exists. The ConfigNode forgets a group with its last consumer,
 * so each is kept there as a consumer group of our own, which every DataNode is told of.
 */
public record Registration(GroupKey key, String owner, long createdMs) {
  /** How the ids of those consumer groups begin. */
  public static final String GROUP_PREFIX = "__walfeed.";
}
