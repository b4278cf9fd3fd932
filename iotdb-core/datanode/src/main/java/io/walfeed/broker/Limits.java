package io.walfeed.broker;

import io.walfeed.protocol.Failure;
import java.util.Map;

/** What a client may ask the agent to hold. docs/operating.md lists these. */
final class Limits {
  static final int LONGEST_NAME = 1024;
  static final int MOST_TOPICS = 10_000;
  static final int LONGEST_TOPIC_ATTRIBUTES = 64 << 10;

  /** A group counts once for each of its topics. */
  static final int MOST_GROUPS = 10_000;

  static final int MOST_MEMBERS = 1000;
  static final int LARGEST_REQUEST_BYTES = 256 << 10;

  /** A commit or a seek, which names every stream. */
  static final int LARGEST_POSITIONS_BYTES = 4 << 20;

  private static final int LONGEST_ERROR = 2000;

  private Limits() {}

  static void requireName(String what, String name) {
    if (name.length() > LONGEST_NAME) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "a %s's name may have %d characters, and this one has %d"
              .formatted(what, LONGEST_NAME, name.length()));
    }
  }

  /** Throws IllegalArgumentException if there is no room for this topic. */
  static void requireRoomForTopic(String name, Map<String, String> attributes, int existing) {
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

  /** An error may quote what the client sent. Its end, with the remedy, is kept. */
  static String shorten(String error) {
    int half = LONGEST_ERROR / 2;
    return error.length() <= LONGEST_ERROR
        ? error
        : error.substring(0, half) + " ... " + error.substring(error.length() - half);
  }
}
