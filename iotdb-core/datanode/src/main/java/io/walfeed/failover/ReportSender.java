package io.walfeed.failover;

import io.walfeed.failover.Reports.GroupDetail;
import io.walfeed.failover.Reports.LogName;
import io.walfeed.failover.Reports.Report;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Leaves out of one connection's reports what it has been sent before. */
public final class ReportSender {
  /** Keeps an answer to a few megabytes. The other groups follow in the next. */
  private static final int MOST_STREAMS = 20_000;

  private final Map<String, GroupDetail> sent = new HashMap<>();
  private @Nullable List<LogName> sentLogs;
  private int reports;

  public Report shorten(Report whole) {
    sent.keySet().retainAll(whole.groups().keySet());
    List<String> ids = new ArrayList<>(whole.groups().keySet());
    Collections.rotate(ids, reports++);
    Map<String, List<GroupDetail>> groups = new HashMap<>();
    long streams = 0;
    for (String id : ids) {
      GroupDetail detail = Objects.requireNonNull(whole.groups().get(id)).get(0);
      boolean sends = streams < MOST_STREAMS && !detail.equals(sent.put(id, detail));
      groups.put(id, sends ? List.of(detail) : List.of());
      streams += sends ? detail.own().size() + detail.copies().size() : 0;
    }
    List<LogName> logs = Objects.equals(whole.logs(), sentLogs) ? null : whole.logs();
    sentLogs = whole.logs();
    return new Report(whole.failsOver(), logs, whole.shared(), groups, whole.gone());
  }
}
