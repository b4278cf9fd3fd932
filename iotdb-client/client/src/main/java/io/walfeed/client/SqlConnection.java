package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walfeed.client.Transport.ReadTimeout;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.RpcUtils;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TSCloseOperationReq;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementReq;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementResp;
import org.apache.iotdb.service.rpc.thrift.TSFetchResultsReq;
import org.apache.iotdb.service.rpc.thrift.TSFetchResultsResp;
import org.apache.iotdb.service.rpc.thrift.TSInsertTabletReq;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionResp;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.apache.tsfile.read.common.block.column.TsBlockSerde;
import org.apache.tsfile.utils.Binary;
import org.jspecify.annotations.Nullable;

/**
 * Runs SQL on one DataNode, for one thread at a time. {@link SqlConnector} opens it.
 *
 * <p>IoTDB's own session class is unfit for reading history: its frame limit is fixed for the whole
 * JVM and its fetch size for the session, and it mistakes a query that the server has dropped for a
 * complete one.
 */
public final class SqlConnection implements AutoCloseable {
  static final int FETCH_ROWS = 2_048;

  private static final int LOGIN_TIMEOUT_MS = 10_000;

  /** The server's limit covers a whole query. The socket's timeout bounds each answer. */
  private static final long QUERY_TIMEOUT_MS = 7 * 86_400_000L;

  private interface ThriftCall<T> {
    T run() throws TException;
  }

  private final IClientRPCService.Iface client;
  private final Runnable disconnect;
  final SqlConnector connector;
  private final String server;
  private long sessionId;
  private long statementId;

  SqlConnection(
      IClientRPCService.Iface client, Runnable disconnect, SqlConnector connector, String server) {
    this.client = client;
    this.disconnect = disconnect;
    this.connector = connector;
    this.server = server;
  }

  static SqlConnection open(
      InetSocketAddress at, boolean tableModel, int timeoutMs, SqlConnector connector)
      throws TException, StatementExecutionException {
    int loginMs = Math.min(timeoutMs, LOGIN_TIMEOUT_MS);
    Source source = connector.source;
    String address = source.dialing().addresses().describe(at);
    try {
      ThriftChannel channel = ThriftChannel.connect(source.dialing(), at, loginMs);
      ReadTimeout login = ReadTimeout.atMost(loginMs);
      SqlConnection connection =
          new SqlConnection(
              channel.client(login), channel::close, connector, "IoTDB at " + address);
      Runnable ended = connector.onCall.apply(connection.server);
      try {
        Map<String, String> dialect = Map.of("sql_dialect", tableModel ? "table" : "tree");
        TSOpenSessionResp session =
            channel.openSession(source.user(), source.password(), dialect, login);
        check(session.getStatus());
        connection.sessionId = session.getSessionId();
        connection.statementId =
            channel.client(ReadTimeout.atMost(timeoutMs)).requestStatementId(connection.sessionId);
        return connection;
      } catch (IOException | TException | StatementExecutionException | RuntimeException e) {
        channel.close();
        throw e;
      } finally {
        ended.run();
      }
    } catch (IOException e) {
      throw new TException(address + ": " + NodeConnection.reasonOf(e), e);
    }
  }

  /** One row of the result of a SHOW, LIST or DESCRIBE. */
  public static final class Row {
    private final Result result;
    private final TsBlock block;
    private final int index;

    private Row(Result result, TsBlock block, int index) {
      this.result = result;
      this.block = block;
      this.index = index;
    }

    /** The text in that column. Null also if this release of IoTDB has no such column. */
    public @Nullable String find(String column) {
      int at = result.names().indexOf(column);
      Column values = at < 0 ? null : result.column(block, at);
      if (values == null || values.isNull(index)) {
        return null;
      }
      Object value = values.getObject(index);
      return value instanceof Binary text ? text.getStringValue(UTF_8) : value.toString();
    }

    /** As {@link #find}, for a value that cannot be null. */
    public String get(String column) {
      return requireNonNull(find(column), column);
    }
  }

  /**
   * Runs a statement that has no result.
   *
   * @throws QueryException if it fails
   */
  public void execute(String sql) {
    TSExecuteStatementReq request = new TSExecuteStatementReq(sessionId, sql, statementId);
    try {
      checkWrite(call(() -> client.executeUpdateStatementV2(request)).getStatus());
    } catch (TException | StatementExecutionException e) {
      throw connector.classify("running a statement", e);
    }
  }

  /**
   * Writes a tablet, whose session id this sets.
   *
   * @throws QueryException if it fails
   */
  public void insert(TSInsertTabletReq tablet) {
    try {
      checkWrite(call(() -> client.insertTablet(tablet.setSessionId(sessionId))));
    } catch (TException | StatementExecutionException e) {
      throw connector.classify("writing to " + tablet.getPrefixPath(), e);
    }
  }

  /** A write that has succeeded may come with the advice to use another DataNode next time. */
  private static void checkWrite(TSStatus status) throws StatementExecutionException {
    RpcUtils.verifySuccess(status);
  }

  /** As {@link #scan}, into a list. */
  public List<Row> query(String sql, String... requiredColumns) {
    List<Row> rows = new ArrayList<>();
    scan(sql, rows::add, requiredColumns);
    return rows;
  }

  /**
   * Hands over the rows of a query as they come.
   *
   * @return the names of its columns. The tree model's time is not among them.
   * @throws QueryException if it fails, or its result lacks one of those columns
   */
  public List<String> scan(String sql, Consumer<Row> sink, String... requiredColumns) {
    try {
      Result result = start(sql, FETCH_ROWS);
      for (TsBlock block = result.next(); block != null; block = result.next()) {
        if (!result.names().containsAll(List.of(requiredColumns))) {
          throw new StatementExecutionException("its columns changed to " + result.names());
        }
        for (int i = 0; i < block.getPositionCount(); i++) {
          sink.accept(new Row(result, block, i));
        }
      }
      result.close();
      return List.copyOf(result.names());
    } catch (TException | StatementExecutionException e) {
      throw connector.classify("running " + sql, e);
    }
  }

  /** Starts a query. Each answer has whole blocks, up to the one that reaches {@code fetchRows}. */
  Result start(String sql, int fetchRows) throws TException, StatementExecutionException {
    TSExecuteStatementReq request =
        new TSExecuteStatementReq(sessionId, sql, statementId)
            .setFetchSize(fetchRows)
            .setTimeout(QUERY_TIMEOUT_MS);
    TSExecuteStatementResp response = call(() -> client.executeQueryStatementV2(request));
    check(response.getStatus());
    return new Result(sql, fetchRows, response);
  }

  private <T> T call(ThriftCall<T> call) throws TException {
    Runnable ended = connector.onCall.apply(server);
    try {
      return call.run();
    } finally {
      ended.run();
    }
  }

  private static void check(TSStatus status) throws StatementExecutionException {
    if (status.getCode() != TSStatusCode.SUCCESS_STATUS.getStatusCode()) {
      throw new StatementExecutionException(status);
    }
  }

  /** A query's rows, block by block. After a failure, close the connection, not the result. */
  final class Result {
    private final String sql;
    private final int fetchRows;
    private final TSExecuteStatementResp header;
    private final TsBlockSerde serde = new TsBlockSerde();
    private final Deque<ByteBuffer> fetched = new ArrayDeque<>();
    private boolean more;

    private Result(String sql, int fetchRows, TSExecuteStatementResp header) {
      this.sql = sql;
      this.fetchRows = fetchRows;
      this.header = header;
      more = header.isMoreData();
      if (header.isSetQueryResult()) {
        fetched.addAll(header.getQueryResult());
        header.unsetQueryResult();
      }
    }

    /** The columns' names. The tree model's time is not among them. */
    List<String> names() {
      return header.isSetColumns() ? header.getColumns() : List.of();
    }

    String type(int column) {
      return header.getDataTypeList().get(column);
    }

    Column column(TsBlock block, int column) {
      List<Integer> indexes = header.getColumnIndex2TsBlockColumnIndexList();
      if (indexes != null) {
        return block.getColumn(indexes.get(column));
      }
      // IoTDB 1.3 maps columns by name. For aligned series, their order is not the header's.
      Map<String, Integer> byName = header.getColumnNameIndexMap();
      Integer index = byName == null ? null : byName.get(names().get(column));
      return block.getColumn(index == null ? column : index);
    }

    /** The next block; null at the end. */
    @Nullable TsBlock next() throws TException, StatementExecutionException {
      while (fetched.isEmpty() && more) {
        TSFetchResultsReq request =
            new TSFetchResultsReq(sessionId, sql, fetchRows, header.getQueryId(), true)
                .setTimeout(QUERY_TIMEOUT_MS);
        TSFetchResultsResp response = call(() -> client.fetchResultsV2(request));
        check(response.getStatus());
        // A complete result ends with a list of blocks, which may be empty.
        if (!response.isSetQueryResult()) {
          throw new StatementExecutionException("the DataNode dropped the query before its end");
        }
        fetched.addAll(response.getQueryResult());
        more = response.isMoreData();
      }
      return fetched.isEmpty() ? null : serde.deserialize(fetched.remove());
    }

    void close() throws TException {
      TSCloseOperationReq request =
          new TSCloseOperationReq(sessionId)
              .setStatementId(statementId)
              .setQueryId(header.getQueryId());
      call(() -> client.closeOperation(request));
    }
  }

  /** Any thread may call this, to end a running call. The DataNode ends the session by itself. */
  @Override
  public void close() {
    disconnect.run();
  }
}
