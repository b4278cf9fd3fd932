package io.walfeed.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.util.UUID;

/**
 * Group ids for IoTDB's consumers that give none. They look like UUIDs, as IoTDB's do, but end in a
 * hash of their first part. So any DataNode can tell them from names that a user chose.
 */
public final class GeneratedGroupIds {
  private static final int RANDOM_CHARACTERS = 24;
  private static final int CHECK_CHARACTERS = 12;

  private GeneratedGroupIds() {}

  public static String next() {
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
