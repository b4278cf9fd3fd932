package io.walfeed.protocol;

import java.util.Arrays;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * What an agent or a client can do beyond the first release. The agent lists its features in HELLO
 * and the client its own in JOIN. Each side uses only those that the other has named, and ignores
 * names that it does not know.
 */
public enum Feature {
  /** The client decodes {@link Event.Kind#UNCERTAIN_DELETE}. */
  UNCERTAIN_DELETE("uncertain-delete"),
  /** The client reads {@link Replies.Joined#expiry}. Any other is told by its first poll. */
  EXPIRY_IN_JOIN("expiry-in-join"),
  /**
   * The agent parses lists of paths and filter expressions, and answers {@link
   * RequestType#LIST_TOPICS} and {@link RequestType#ALTER_TOPIC}.
   */
  TOPICS("topics"),
  /** The agent answers {@link RequestType#HISTORY_PARTS}. */
  HISTORY_PARTS("history-parts"),
  /** The agent answers {@link RequestType#HISTORY}. */
  HISTORY("history"),

  /** The client decodes {@link ChangeLayout#ROW}. */
  SHORT_ROWS("short-rows"),
  /**
   * The agent obeys {@link Requests.Poll#quietWaitMs}, and answers {@link RequestType#END_WAITS}.
   */
  QUIET_WAIT("quiet-wait"),
  /**
   * The agent obeys {@link Requests.Join#assignment} and {@link Requests.Poll#selection}, and
   * answers {@link RequestType#CLAIM} and {@link RequestType#WAKE}.
   */
  CLAIMS("claims"),
  /** The agent answers {@link RequestType#MEMBERS} and {@link RequestType#EVICT}. */
  MEMBERS("members"),
  /** The agent answers {@link RequestType#OUTAGES} and {@link RequestType#RETIRE}. */
  FAILOVER("failover");

  private final String wireName;

  Feature(String wireName) {
    this.wireName = wireName;
  }

  /** The names of all that this release has. */
  public static List<String> allNames() {
    return Arrays.stream(values()).map(feature -> feature.wireName).toList();
  }

  /** Those among the names that this release knows. */
  public static Set<Feature> parse(Collection<String> names) {
    Set<Feature> known = EnumSet.allOf(Feature.class);
    known.removeIf(feature -> !names.contains(feature.wireName));
    return known;
  }
}
