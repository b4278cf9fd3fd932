package io.walfeed.log;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names a region's log on this node.
 *
 * @param incarnation a random number. A region that leaves and comes back gets a new one, because
 *     its WAL files count from 0 again.
 */
public record RegionName(String database, int region, long incarnation) {
  private static final Pattern FOLDER = Pattern.compile("(.+)-(\\d{1,9})-([0-9a-f]{16})");

  static @Nullable RegionName ofFolder(String name) {
    Matcher parts = FOLDER.matcher(name);
    if (!parts.matches()) {
      return null;
    }
    return new RegionName(
        parts.group(1),
        Integer.parseInt(parts.group(2)),
        Long.parseUnsignedLong(parts.group(3), 16));
  }

  String folder() {
    return database + "-" + region + "-" + String.format("%016x", incarnation);
  }

  public boolean tableModel() {
    return !database.startsWith("root.");
  }

  @Override
  public String toString() {
    return "region " + region + " of " + database;
  }
}
