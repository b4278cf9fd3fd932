package io.walfeed.client;

import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.thrift.TException;
import org.jspecify.annotations.Nullable;

/**
 * Opens connections for SQL. It remembers how they have failed, so that the next try can differ: on
 * another DataNode, with more time, or in smaller queries. Any thread may use it.
 */
public final class SqlConnector {
  private static final int MAX_DOUBLINGS = 6;

  /** An expired password and a locked account, which only later releases of IoTDB know. */
  private static final Set<Integer> REFUSED_LOGINS = Set.of(820, 822);

  private static final Set<Integer> PERMANENT_FAILURES =
      Stream.of(
              TSStatusCode.SQL_PARSE_ERROR,
              TSStatusCode.ILLEGAL_PATH,
              TSStatusCode.NO_PERMISSION,
              TSStatusCode.WRONG_LOGIN_PASSWORD,
              TSStatusCode.USER_NOT_EXIST)
          .map(TSStatusCode::getStatusCode)
          .collect(Collectors.toUnmodifiableSet());

  final Source source;
  final Function<String, Runnable> onCall;
  private final AtomicInteger timeouts = new AtomicInteger();
  private final Set<String> semanticErrors = ConcurrentHashMap.newKeySet();
  private final Set<String> lostConnections = ConcurrentHashMap.newKeySet();
  private final Set<HistoryReader.Device> readAlone = ConcurrentHashMap.newKeySet();

  public SqlConnector(Source source) {
    this(source, server -> () -> {});
  }

  /**
   * Lets a program see which call is stuck.
   *
   * @param onCall runs as each call to a server starts, and returns what to run when it ends
   */
  public SqlConnector(Source source, Function<String, Runnable> onCall) {
    this.source = source;
    this.onCall = onCall;
  }

  /**
   * Connects to one of these DataNodes. After a timeout, it tries another one first, and waits
   * twice as long for each answer.
   *
   * @param tableModel chooses the dialect
   * @throws QueryException if none takes the login
   */
  public SqlConnection open(List<InetSocketAddress> addresses, boolean tableModel) {
    int earlier = timeouts.get();
    long doubledMs = source.timeout().toMillis() << Math.min(earlier, MAX_DOUBLINGS);
    int timeoutMs = (int) Math.min(Integer.MAX_VALUE, doubledMs);
    Exception last = new TException("no DataNode answers");
    for (int i = 0; i < addresses.size(); i++) {
      InetSocketAddress address = addresses.get((earlier + i) % addresses.size());
      try {
        return SqlConnection.open(address, tableModel, timeoutMs, this);
      } catch (TException | StatementExecutionException e) {
        last = e;
      }
    }
    throw classify("connecting", last);
  }

  /** Call this when the work that failed has succeeded. */
  public void forgetFailures() {
    timeouts.set(0);
    semanticErrors.clear();
    lostConnections.clear();
    readAlone.clear();
  }

  /** A query for all these devices has failed, so the next try makes one for each. */
  void readAlone(List<HistoryReader.Device> devices) {
    readAlone.addAll(devices);
  }

  boolean mustReadAlone(HistoryReader.Device device) {
    return readAlone.contains(device);
  }

  /** Whether the connection was lost at an earlier try of this action. */
  boolean lostConnectionWhile(String action) {
    return lostConnections.contains(action);
  }

  QueryException classify(String action, Exception e) {
    String failed = "IoTDB failed while " + action + ": ";
    if (e instanceof DeviceGroupReader.DisorderException) {
      return new QueryException(failed + e.getMessage(), e, true);
    }
    if (e instanceof StatementExecutionException refusal) {
      // A table that was dropped after it was listed gives a semantic error too, but only once.
      int code = refusal.getStatusCode();
      boolean permanent =
          PERMANENT_FAILURES.contains(code)
              || REFUSED_LOGINS.contains(code)
              || (code == TSStatusCode.SEMANTIC_ERROR.getStatusCode()
                  && !semanticErrors.add(action));
      return new QueryException(failed + e.getMessage(), e, !permanent);
    }
    if (e.getCause() instanceof ProtocolMismatch) {
      return new QueryException(failed + e.getMessage(), new IoTDBConnectionException(e), false);
    }
    boolean timedOut = isTimeout(e);
    if (timedOut) {
      timeouts.incrementAndGet();
    } else {
      lostConnections.add(action);
    }
    return new QueryException(
        failed + (timedOut ? "it did not answer in time" : e.getMessage()),
        new IoTDBConnectionException(e),
        true);
  }

  private static boolean isTimeout(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof SocketTimeoutException || isTimeout(failure.getCause()));
  }
}
