package io.walfeed.host.support;

import com.google.common.primitives.Doubles;
import io.walfeed.filter.SeriesPattern;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.topic.HostSyntax;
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
    return SeriesPattern.ofPath(path.getFullPath());
  }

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
    // The privileges are checked on this path, so it must be legal.
    parse(parent + ".**");
    return SeriesPattern.ofPrefix(text);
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
}
