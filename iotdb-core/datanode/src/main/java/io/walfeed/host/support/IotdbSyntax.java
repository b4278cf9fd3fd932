package io.walfeed.host.support;

import com.google.common.primitives.Doubles;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.topic.HostSyntax;
import io.walfeed.topic.PathMatcher;
import io.walfeed.topic.PrefixPattern;
import io.walfeed.topic.RowFilter;
import io.walfeed.topic.SeriesPattern;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.iotdb.commons.exception.IllegalPathException;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.utils.CommonDateTimeUtils;
import org.apache.iotdb.commons.utils.PathUtils;

/** Topic filters as the host parses them, so that they mean what they mean on a stock topic. */
public final class IotdbSyntax implements HostSyntax {
  private static final Set<String> AUDIT_DATABASES = Set.of("root.__audit", "__audit");

  private final String timePrecision;
  private final boolean hasAuditDatabases;

  public IotdbSyntax(String timePrecision, boolean hasAuditDatabases) {
    this.hasAuditDatabases = hasAuditDatabases;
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

  /** A prefix can end within a level, so the enclosing path is that of the level above. */
  @Override
  public SeriesPattern prefix(String text) {
    int lastDot = -1;
    boolean quoted = false;
    for (int i = 0; i < text.length(); i++) {
      quoted ^= text.charAt(i) == '`';
      lastDot = !quoted && text.charAt(i) == '.' ? i : lastDot;
    }
    String parent = lastDot < 0 ? "root" : text.substring(0, lastDot);
    if (!text.startsWith("root") || !(text.equals("root") || isPathOrItsStart(text, lastDot))) {
      throw notAPath(text);
    }
    PartialPath enclosing = parse(parent + ".**");
    return new PrefixPattern(
        text, enclosing.getFullPath(), other -> enclosing.overlapWith(parse(other)));
  }

  /** The last level may be empty or a number, which is legal in a prefix but not in a path. */
  private static boolean isPathOrItsStart(String text, int lastDot) {
    String lastName = text.substring(lastDot + 1);
    try {
      PathUtils.isLegalPath(text);
      return true;
    } catch (IllegalPathException e) {
      return lastDot >= 0 && (lastName.isEmpty() || Doubles.tryParse(lastName) != null);
    }
  }

  @Override
  public boolean isAuditDatabase(String database) {
    return hasAuditDatabases && AUDIT_DATABASES.contains(database);
  }

  @Override
  public long timestamp(String text) {
    if (text.equals("now")) {
      return CommonDateTimeUtils.convertMilliTimeWithPrecision(
          System.currentTimeMillis(), timePrecision);
    }
    try {
      return (Long) HostMethod.PARSE_TIME.call(null, text);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException(
          "must be a timestamp, a time such as 2024-01-31T08:00:00 or now, not '" + text + "'", e);
    }
  }

  public static PartialPath parse(String path) {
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
}
