package io.walfeed.replay.source;

import io.walfeed.client.QueryException;
import io.walfeed.client.Source;
import io.walfeed.client.SqlConnection;
import io.walfeed.client.SqlConnector;
import io.walfeed.client.TopicSelection;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Opens readers, and turns their failures into the replay's two kinds. It outlives an attempt. */
public final class IotdbConnector {
  final Source source;
  private final SqlConnector connector;

  public IotdbConnector(Source source, StallTracker stalls) {
    this.source = source;
    connector = new SqlConnector(source, server -> stalls.begin(server)::close);
  }

  public IotdbReader openReader(DataNodes nodes, TopicSelection selection) {
    SqlConnection connection =
        translated(() -> connector.open(nodes.addresses(), selection.tableModel()));
    return new IotdbReader(connection, selection, source.user());
  }

  /** Call this when a backfill has succeeded. */
  public void forgetFailures() {
    connector.forgetFailures();
  }

  /** Also for a topic whose expression is invalid, or takes too long to match a name. */
  static <T> T translated(Supplier<T> reading) {
    try {
      return reading.get();
    } catch (QueryException e) {
      throw translate(e);
    } catch (IllegalArgumentException | IllegalStateException e) {
      throw new FatalException(String.valueOf(e.getMessage()), e);
    }
  }

  /** IoTDB's own exception stays the cause, since programs and the exit code go by it. */
  static RuntimeException translate(QueryException e) {
    RuntimeException failure =
        e.isRetryable()
            ? new RetryableException(e.getMessage(), e.getCause())
            : new FatalException(e.getMessage(), e.getCause());
    failure.addSuppressed(e);
    return failure;
  }

  /** See {@link QueryException#castsDoubtOnEarlierRows}. */
  public static boolean castsDoubtOnEarlierRows(RuntimeException failure) {
    return Stream.of(failure.getSuppressed())
        .anyMatch(one -> one instanceof QueryException e && e.castsDoubtOnEarlierRows());
  }
}
