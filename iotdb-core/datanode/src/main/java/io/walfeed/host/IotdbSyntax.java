package io.walfeed.host;

import io.walfeed.topic.PathMatcher;
import io.walfeed.topic.RowFilter;
import io.walfeed.topic.SeriesPattern;
import io.walfeed.topic.Syntax;
import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.commons.exception.IllegalPathException;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.pipe.datastructure.pattern.PrefixTreePattern;
import org.apache.iotdb.commons.pipe.datastructure.pattern.TreePattern;
import org.apache.iotdb.commons.utils.CommonDateTimeUtils;
import org.apache.iotdb.db.utils.DateTimeUtils;
import org.apache.tsfile.file.metadata.IDeviceID;

/** Topic filters as the host parses them, so that they mean what they mean on a stock topic. */
final class IotdbSyntax implements Syntax {
  private final String timePrecision;

  IotdbSyntax(String timePrecision) {
    this.timePrecision = timePrecision;
  }

  @Override
  public SeriesPattern path(String text) {
    PartialPath path = parse(text);
    if (!text.startsWith("root")) {
      throw notAPath(text);
    }
    return new Wildcards(path);
  }

  /** A prefix can end within a name, so only the node above that name encloses all that matches. */
  @Override
  public SeriesPattern prefix(String text) {
    int lastDot = -1;
    boolean quoted = false;
    for (int i = 0; i < text.length(); i++) {
      quoted ^= text.charAt(i) == '`';
      lastDot = !quoted && text.charAt(i) == '.' ? i : lastDot;
    }
    String parent = lastDot < 0 ? "root" : text.substring(0, lastDot);
    return new Prefix(new PrefixTreePattern(text), parent + ".**");
  }

  @Override
  public long timestamp(String text) {
    if (text.equals("now")) {
      return CommonDateTimeUtils.convertMilliTimeWithPrecision(
          System.currentTimeMillis(), timePrecision);
    }
    try {
      return DateTimeUtils.convertTimestampOrDatetimeStrToLongWithDefaultZone(text);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException(
          "must be a timestamp, a time such as 2024-01-31T08:00:00 or now, not '" + text + "'", e);
    }
  }

  static PartialPath parse(String path) {
    try {
      return new PartialPath(path);
    } catch (IllegalPathException e) {
      throw notAPath(path);
    }
  }

  private static IllegalArgumentException notAPath(String text) {
    return new IllegalArgumentException("must be a path that starts with root, not '" + text + "'");
  }

  private static final class Wildcards implements SeriesPattern {
    private final PartialPath path;
    private final PathMatcher matcher;

    Wildcards(PartialPath path) {
      this.path = path;
      this.matcher = new PathMatcher(List.of(path.getNodes()));
    }

    private static List<String> levels(String name) {
      return List.of(parse(name).getNodes());
    }

    @Override
    public boolean mayOverlapDatabase(String database) {
      return matcher.mayMatchBelow(levels(database));
    }

    @Override
    public boolean coversDatabase(String database) {
      return matcher.matchesAllBelow(levels(database));
    }

    @Override
    public RowFilter.Match match(String device) {
      return matcher.matchChildren(levels(device));
    }

    @Override
    public boolean matches(String device, String measurement) {
      List<String> series = new ArrayList<>(levels(device));
      series.add(measurement);
      return matcher.matches(series);
    }

    @Override
    public boolean mayOverlap(String pathPattern) {
      return matcher.mayOverlap(levels(pathPattern));
    }

    @Override
    public String enclosingPath() {
      return path.getFullPath();
    }
  }

  private static final class Prefix implements SeriesPattern {
    private final TreePattern pattern;
    private final PartialPath enclosing;

    Prefix(TreePattern pattern, String enclosingPath) {
      if (!pattern.isLegal()) {
        throw notAPath(pattern.getPattern());
      }
      this.pattern = pattern;
      this.enclosing = parse(enclosingPath);
    }

    @Override
    public boolean mayOverlapDatabase(String database) {
      return pattern.mayOverlapWithDb(database);
    }

    @Override
    public boolean coversDatabase(String database) {
      return pattern.coversDb(database);
    }

    @Override
    public RowFilter.Match match(String device) {
      IDeviceID id = idOf(device);
      if (pattern.coversDevice(id)) {
        return RowFilter.Match.ALL;
      }
      return pattern.mayOverlapWithDevice(id) ? RowFilter.Match.SOME_COLUMNS : RowFilter.Match.NONE;
    }

    @Override
    public boolean matches(String device, String measurement) {
      return pattern.matchesMeasurement(idOf(device), measurement);
    }

    private static IDeviceID idOf(String device) {
      return IDeviceID.Factory.DEFAULT_FACTORY.create(device);
    }

    @Override
    public boolean mayOverlap(String pathPattern) {
      if (!enclosing.overlapWith(parse(pathPattern))) {
        return false;
      }
      int wildcard = pathPattern.indexOf('*');
      String literal = wildcard < 0 ? pathPattern : pathPattern.substring(0, wildcard);
      return literal.startsWith(pattern.getPattern())
          || (wildcard >= 0 && pattern.getPattern().startsWith(literal));
    }

    @Override
    public String enclosingPath() {
      return enclosing.getFullPath();
    }
  }
}
