package io.walfeed.kafka;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names Kafka topics. */
final class TopicTemplate {
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{[^{}]*}");
  private static final Pattern ILLEGAL = Pattern.compile("[^A-Za-z0-9._-]");
  private static final int MAX_LENGTH = 249;
  private static final String TOPIC = "{topic}";
  private static final String DATABASE = "{database}";
  private static final String TARGET = "{target}";

  private final String template;
  private final String topic;

  private TopicTemplate(String template, String topic, List<String> allowed) {
    this.template = template;
    this.topic = topic;
    for (Matcher found = PLACEHOLDER.matcher(template); found.find(); ) {
      if (!allowed.contains(found.group())) {
        throw new IllegalArgumentException(
            found.group() + " is unknown here; use " + String.join(", ", allowed));
      }
    }
    String fixed = PLACEHOLDER.matcher(template).replaceAll("x");
    if (fixed.matches("\\.{0,2}") || fixed.length() > MAX_LENGTH || ILLEGAL.matcher(fixed).find()) {
      throw new IllegalArgumentException(
          "a Kafka topic's name has 1 to 249 ASCII letters, digits, '.', '_' and '-'");
    }
  }

  /** Throws IllegalArgumentException if the template is malformed. */
  static TopicTemplate ofRows(String template, String topic) {
    return new TopicTemplate(template, topic, List.of(TOPIC, DATABASE, TARGET));
  }

  /** The one name that a template for events gives. */
  static String ofEvents(String template, String topic) {
    return new TopicTemplate(template, topic, List.of(TOPIC)).name("", "");
  }

  boolean namesTarget() {
    return template.contains(TARGET);
  }

  /** A name that had to be changed ends with a hash of the original, to keep it apart. */
  String name(String database, String target) {
    String wanted =
        PLACEHOLDER
            .matcher(template)
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        switch (found.group()) {
                          case TOPIC -> topic;
                          case DATABASE -> database;
                          default -> target;
                        }));
    String legal = ILLEGAL.matcher(wanted).replaceAll("-");
    if (legal.equals(wanted) && legal.length() <= MAX_LENGTH) {
      return legal;
    }
    String hash = "-%08x".formatted(wanted.hashCode());
    return legal.substring(0, Math.min(legal.length(), MAX_LENGTH - hash.length())) + hash;
  }
}
