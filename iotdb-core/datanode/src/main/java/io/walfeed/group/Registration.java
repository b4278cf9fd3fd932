package io.walfeed.group;

/**
 * The cluster's record that a group exists. The ConfigNode forgets a consumer group when its last
 * consumer leaves, so each registration is kept there as a consumer group of the agent's own.
 */
public record Registration(GroupKey key, String owner, long createdMs) {
  /** The prefix of the ids of the agent's own consumer groups. */
  public static final String GROUP_PREFIX = "__walfeed.";
}
