package io.walfeed.replay;

import io.walfeed.client.Source;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.thrift.TException;
import org.jspecify.annotations.Nullable;

/** Opens connections for queries, and decides what their failures mean. It outlives a run. */
final class IotdbSessions {
  private static final int MOST_DOUBLINGS = 6;

  /** An expired password and a locked account, which only later releases of IoTDB know. */
  private static final Set<Integer> REFUSED_LOGINS = Set.of(820, 822);

  private static final Set<Integer> LASTING_FAILURES =
      Stream.of(
              TSStatusCode.SQL_PARSE_ERROR,
              TSStatusCode.ILLEGAL_PATH,
              TSStatusCode.NO_PERMISSION,
              TSStatusCode.WRONG_LOGIN_PASSWORD,
              TSStatusCode.USER_NOT_EXIST)
          .map(TSStatusCode::getStatusCode)
          .collect(Collectors.toUnmodifiableSet());

  private final Source source;
  private final Waits waits;
  private final AtomicInteger timeouts = new AtomicInteger();
  private final Set<String> refusedBefore = ConcurrentHashMap.newKeySet();
  private final Set<String> cutOffBefore = ConcurrentHashMap.newKeySet();

  IotdbSessions(Source source, Waits waits) {
    this.source = source;
    this.waits = waits;
  }

  String user() {
    return source.user();
  }

  /** After a timeout, it starts at another DataNode and waits twice as long: it may be slow. */
  IotdbConnection open(List<InetSocketAddress> addresses, boolean tableModel) {
    int earlier = timeouts.get();
    long timeoutMs = source.timeout().toMillis() << Math.min(earlier, MOST_DOUBLINGS);
    Exception last = new TException("no DataNode answers");
    for (int i = 0; i < addresses.size(); i++) {
      try {
        return IotdbConnection.open(
            addresses.get((earlier + i) % addresses.size()),
            source,
            tableModel,
            (int) Math.min(Integer.MAX_VALUE, timeoutMs),
            waits);
      } catch (TException | StatementExecutionException e) {
        last = e;
      }
    }
    throw failure("connecting", last);
  }

  /** A copy has ended well. */
  void succeeded() {
    timeouts.set(0);
    refusedBefore.clear();
    cutOffBefore.clear();
  }

  /** Whether the connection was lost at an earlier attempt to do this. */
  boolean wasCutOff(String doing) {
    return cutOffBefore.contains(doing);
  }

  /** A {@link StartOver} if trying again may help, and otherwise a {@link ReplayException}. */
  RuntimeException failure(String doing, Exception e) {
    String failed = "IoTDB failed while " + doing + ": ";
    if (e instanceof StatementExecutionException refusal) {
      // What was dropped since it was listed gives a semantic error too, but only once.
      boolean lasting =
          LASTING_FAILURES.contains(refusal.getStatusCode())
              || REFUSED_LOGINS.contains(refusal.getStatusCode())
              || (refusal.getStatusCode() == TSStatusCode.SEMANTIC_ERROR.getStatusCode()
                  && !refusedBefore.add(doing));
      String message = failed + e.getMessage();
      return lasting ? new ReplayException(message, e) : new StartOver(message, e);
    }
    boolean timedOut = isTimeout(e);
    if (timedOut) {
      timeouts.incrementAndGet();
    } else {
      cutOffBefore.add(doing);
    }
    return new StartOver(
        failed + (timedOut ? "it did not answer in time" : e.getMessage()),
        new IoTDBConnectionException(e));
  }

  private static boolean isTimeout(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof SocketTimeoutException || isTimeout(failure.getCause()));
  }
}
