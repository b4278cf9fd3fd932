package io.walfeed.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.util.UUID;

/**
 * Ids for groups that gave none. They are UUIDs, as the host's are, but end in a check of their own
 * beginning, so any DataNode can tell them from named groups without keeping a list.
 */
final class GeneratedIds {
  private static final int RANDOM_CHARACTERS = 24;
  private static final int CHECK_CHARACTERS = 12;

  private GeneratedIds() {}

  static String next() {
    return withCheck(UUID.randomUUID().toString());
  }

  static boolean isGenerated(String group) {
    return group.length() == RANDOM_CHARACTERS + CHECK_CHARACTERS && group.equals(withCheck(group));
  }

  private static String withCheck(String id) {
    String random = id.substring(0, RANDOM_CHARACTERS);
    return random
        + Hashing.sha256().hashString(random, UTF_8).toString().substring(0, CHECK_CHARACTERS);
  }
}
