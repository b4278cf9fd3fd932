package io.walfeed.group;

import java.util.Map;

/** Limits on what a client can make the agent hold. docs/operating.md lists them. */
public final class RequestLimits {
  static final int LONGEST_NAME = 1024;
  public static final int MOST_TOPICS = 10_000;
  static final int LONGEST_TOPIC_ATTRIBUTES = 64 << 10;
  static final int MOST_REVISIONS = 1000;

  /** A group counts once for each of its topics. */
  public static final int MOST_GROUPS = 10_000;

  public static final int MOST_MEMBERS = 1000;
  public static final int LARGEST_REQUEST_BYTES = 256 << 10;

  /** For a commit, a seek or a claim, which can name every stream. */
  public static final int LARGEST_POSITIONS_BYTES = 4 << 20;

  private static final int LONGEST_ERROR = 2000;

  private RequestLimits() {}

  public static void requireName(String what, String name) {
    if (name.length() > LONGEST_NAME) {
      throw RequestRefusedException.badRequest(
          "a %s's name may have %d characters, and this one has %d"
              .formatted(what, LONGEST_NAME, name.length()));
    }
  }

  /** Throws IllegalArgumentException if there is no room for this topic. */
  static void requireRoomForTopic(String name, Map<String, String> attributes, long existing) {
    long length =
        attributes.entrySet().stream()
            .mapToLong(one -> (long) one.getKey().length() + one.getValue().length())
            .sum();
    if (name.length() > LONGEST_NAME || length > LONGEST_TOPIC_ATTRIBUTES) {
      throw new IllegalArgumentException(
          "its name may have %d characters, and its attributes %d"
              .formatted(LONGEST_NAME, LONGEST_TOPIC_ATTRIBUTES));
    }
    if (existing >= MOST_TOPICS) {
      throw new IllegalArgumentException(
          "there are " + MOST_TOPICS + " incremental topics already; drop one");
    }
  }

  /** Throws IllegalArgumentException if there is no room for this change of a topic. */
  static void requireRoomForRevision(String name, Map<String, String> attributes, int number) {
    requireRoomForTopic(name, attributes, 0);
    if (number > MOST_REVISIONS) {
      throw new IllegalArgumentException(
          "it has been altered " + MOST_REVISIONS + " times, which is the limit; create another");
    }
  }

  /** Cuts the middle out of a long error, which may quote the request. The remedy is at its end. */
  public static String shorten(String error) {
    int half = LONGEST_ERROR / 2;
    return error.length() <= LONGEST_ERROR
        ? error
        : error.substring(0, half) + " ... " + error.substring(error.length() - half);
  }
}
