package io.walfeed.replay.source;

import io.walfeed.client.Source;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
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

/** Opens connections for queries, and classifies their failures. It outlives an attempt. */
public final class IotdbConnector {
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
  private final StallTracker stalls;
  private final AtomicInteger timeouts = new AtomicInteger();
  private final Set<String> semanticErrors = ConcurrentHashMap.newKeySet();
  private final Set<String> lostConnections = ConcurrentHashMap.newKeySet();
  private final Set<DeviceKey> readAlone = ConcurrentHashMap.newKeySet();

  public IotdbConnector(Source source, StallTracker stalls) {
    this.source = source;
    this.stalls = stalls;
  }

  public IotdbReader openReader(DataNodes nodes, TopicSelection selection) {
    return new IotdbReader(this, open(nodes.addresses(), selection.tableModel), selection);
  }

  /** After a timeout, it tries another DataNode first, and waits twice as long for each answer. */
  IotdbConnection open(List<InetSocketAddress> addresses, boolean tableModel) {
    int earlier = timeouts.get();
    long doubledMs = source.timeout().toMillis() << Math.min(earlier, MAX_DOUBLINGS);
    int timeoutMs = (int) Math.min(Integer.MAX_VALUE, doubledMs);
    Exception last = new TException("no DataNode answers");
    for (int i = 0; i < addresses.size(); i++) {
      InetSocketAddress address = addresses.get((earlier + i) % addresses.size());
      try {
        return IotdbConnection.open(address, source, tableModel, timeoutMs, stalls);
      } catch (TException | StatementExecutionException e) {
        last = e;
      }
    }
    throw classify("connecting", last);
  }

  /** Call this when a backfill has succeeded. */
  public void forgetFailures() {
    timeouts.set(0);
    semanticErrors.clear();
    lostConnections.clear();
    readAlone.clear();
  }

  /** A query for all these devices has failed, so the next try makes one for each. */
  void readAlone(List<SourceDevice> devices) {
    devices.forEach(device -> readAlone.add(device.key()));
  }

  boolean mustReadAlone(SourceDevice device) {
    return readAlone.contains(device.key());
  }

  /** Whether the connection was lost at an earlier try of this action. */
  boolean lostConnectionWhile(String action) {
    return lostConnections.contains(action);
  }

  /** A {@link RetryableException} if trying again may help, or else a {@link FatalException}. */
  RuntimeException classify(String action, Exception e) {
    String failed = "IoTDB failed while " + action + ": ";
    if (e instanceof DeviceGroupReader.DisorderException) {
      return new RetryableException(failed + e.getMessage(), e);
    }
    if (e instanceof StatementExecutionException refusal) {
      // A table that was dropped after it was listed gives a semantic error too, but only once.
      int code = refusal.getStatusCode();
      boolean permanent =
          PERMANENT_FAILURES.contains(code)
              || REFUSED_LOGINS.contains(code)
              || (code == TSStatusCode.SEMANTIC_ERROR.getStatusCode()
                  && !semanticErrors.add(action));
      String message = failed + e.getMessage();
      return permanent ? new FatalException(message, e) : new RetryableException(message, e);
    }
    boolean timedOut = isTimeout(e);
    if (timedOut) {
      timeouts.incrementAndGet();
    } else {
      lostConnections.add(action);
    }
    return new RetryableException(
        failed + (timedOut ? "it did not answer in time" : e.getMessage()),
        new IoTDBConnectionException(e));
  }

  private static boolean isTimeout(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof SocketTimeoutException || isTimeout(failure.getCause()));
  }
}
