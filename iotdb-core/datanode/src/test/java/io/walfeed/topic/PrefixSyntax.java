package io.walfeed.topic;

import io.walfeed.filter.Match;
import io.walfeed.filter.SeriesPattern;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Takes a path for the start of a device's name, and lets a test act in the middle of a read. */
public final class PrefixSyntax implements HostSyntax {
  private volatile Runnable onMatch = () -> {};

  private volatile Runnable onDatabase = () -> {};

  public Topic topic(String prefix, String... moreAttributes) {
    Map<String, String> attributes = new HashMap<>(Map.of("mode", "incremental", "path", prefix));
    for (int i = 0; i < moreAttributes.length; i += 2) {
      attributes.put(moreAttributes[i], moreAttributes[i + 1]);
    }
    return new Topic("t", 1, attributes, this);
  }

  /** Runs when a reader meets a device for the first time. */
  public void onMatch(Runnable action) {
    onMatch = action;
  }

  /** Runs when a topic meets a database for the first time. */
  public void onDatabase(Runnable action) {
    onDatabase = action;
  }

  @Override
  public SeriesPattern path(String text) {
    return new SeriesPattern() {
      @Override
      public boolean mayOverlapDatabase(String database) {
        onDatabase.run();
        return text.startsWith(database);
      }

      @Override
      public boolean coversDatabase(String database) {
        return false;
      }

      @Override
      public Match match(String device) {
        onMatch.run();
        return device.startsWith(text) ? Match.ALL : Match.NONE;
      }

      @Override
      public boolean matches(String device, String measurement) {
        return device.startsWith(text);
      }

      @Override
      public boolean covers(String pathPattern) {
        return pathPattern.startsWith(text);
      }

      @Override
      public List<String> narrow(String pathPattern) {
        boolean encloses =
            pathPattern.endsWith(".**") && text.startsWith(pathPattern.replace("**", ""));
        return covers(pathPattern) || encloses ? List.of(pathPattern) : List.of();
      }

      @Override
      public List<String> enclosingPaths() {
        return List.of(text);
      }
    };
  }

  @Override
  public SeriesPattern prefix(String text) {
    return path(text);
  }

  @Override
  public long timestamp(String text) {
    return Long.parseLong(text);
  }
}
