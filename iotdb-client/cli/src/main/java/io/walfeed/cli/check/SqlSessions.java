package io.walfeed.cli.check;

import io.walfeed.client.Source;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.session.Session;
import org.jspecify.annotations.Nullable;

/** An IoTDB session for each dialect, which opens at its first use and repeats no request. */
final class SqlSessions implements AutoCloseable {
  private final Source source;
  private final long timeoutMs;
  private final Map<Boolean, Session> sessions = new HashMap<>();

  SqlSessions(Source source, long timeoutMs) {
    this.source = source;
    this.timeoutMs = timeoutMs;
  }

  static boolean hasStatus(@Nullable Throwable failure, TSStatusCode status) {
    return failure instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == status.getStatusCode();
  }

  Session of(boolean tableModel) throws IoTDBConnectionException {
    Session session = sessions.get(tableModel);
    if (session == null) {
      List<String> urls = new ArrayList<>();
      for (InetSocketAddress address : source.knownAddresses()) {
        urls.add(address.getHostString() + ":" + address.getPort());
      }
      Session.Builder builder =
          new Session.Builder()
              .nodeUrls(urls)
              .username(source.user())
              .password(source.password())
              .enableRedirection(false)
              .enableAutoFetch(false)
              .maxRetryCount(0);
      builder.sqlDialect = tableModel ? "table" : "tree";
      session = builder.build();
      session.open(false, (int) timeoutMs);
      sessions.put(tableModel, session);
    }
    return session;
  }

  /** The next use opens new ones. */
  @Override
  public void close() {
    for (Session session : sessions.values()) {
      try {
        session.close();
      } catch (IoTDBConnectionException e) {
        // The DataNode ends the session by itself once the connection is gone.
      }
    }
    sessions.clear();
  }
}
