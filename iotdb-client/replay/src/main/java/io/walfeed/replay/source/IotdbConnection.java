package io.walfeed.replay.source;

import io.walfeed.client.Source;
import io.walfeed.common.HostPort;
import io.walfeed.replay.support.StallTracker;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TConfigurationConst;
import org.apache.iotdb.rpc.TElasticFramedTransport;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TSCloseOperationReq;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementReq;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementResp;
import org.apache.iotdb.service.rpc.thrift.TSFetchResultsReq;
import org.apache.iotdb.service.rpc.thrift.TSFetchResultsResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionResp;
import org.apache.iotdb.service.rpc.thrift.TSProtocolVersion;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.apache.tsfile.read.common.block.column.TsBlockSerde;
import org.jspecify.annotations.Nullable;

/**
 * Runs queries on one DataNode, over IoTDB's Thrift interface. IoTDB's own session class is unfit
 * for a backfill: its frame limit is fixed for the whole JVM and its fetch size for the session,
 * and it mistakes a query that the server has dropped for a complete one.
 */
final class IotdbConnection implements AutoCloseable {
  private static final int LOGIN_TIMEOUT_MS = 10_000;
  private static final int BUFFER_BYTES = 64 << 10;

  /** The server's limit covers a whole query. The socket's timeout bounds each answer. */
  private static final long QUERY_TIMEOUT_MS = 7 * 86_400_000L;

  private interface ThriftCall<T> {
    T run() throws TException;
  }

  private final IClientRPCService.Iface client;
  private final Runnable disconnect;
  private final StallTracker stalls;
  private final String server;
  private long sessionId;
  private long statementId;

  IotdbConnection(
      IClientRPCService.Iface client, Runnable disconnect, StallTracker stalls, String server) {
    this.client = client;
    this.disconnect = disconnect;
    this.stalls = stalls;
    this.server = server;
  }

  static IotdbConnection open(
      InetSocketAddress at, Source source, boolean tableModel, int timeoutMs, StallTracker stalls)
      throws TException, StatementExecutionException {
    int loginMs = Math.min(timeoutMs, LOGIN_TIMEOUT_MS);
    TSocket socket =
        new TSocket(
            TConfigurationConst.defaultTConfiguration, at.getHostString(), at.getPort(), loginMs);
    TElasticFramedTransport frames =
        new TElasticFramedTransport(socket, BUFFER_BYTES, Integer.MAX_VALUE, true);
    IClientRPCService.Iface client = new IClientRPCService.Client(new TBinaryProtocol(frames));
    IotdbConnection connection =
        new IotdbConnection(client, socket::close, stalls, "IoTDB at " + HostPort.format(at));
    try {
      socket.open();
      connection.logIn(source, tableModel);
      socket.setTimeout(timeoutMs);
      return connection;
    } catch (TException | StatementExecutionException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  private void logIn(Source source, boolean tableModel)
      throws TException, StatementExecutionException {
    TSOpenSessionReq request =
        new TSOpenSessionReq(TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3, "UTC", source.user());
    request.setPassword(source.password());
    request.putToConfiguration("version", "V_1_0");
    request.putToConfiguration("sql_dialect", tableModel ? "table" : "tree");
    TSOpenSessionResp response = call(() -> client.openSession(request));
    check(response.getStatus());
    sessionId = response.getSessionId();
    statementId = call(() -> client.requestStatementId(sessionId));
  }

  /** Starts a query. Each answer has whole blocks, up to the one that reaches {@code fetchRows}. */
  Result query(String sql, int fetchRows) throws TException, StatementExecutionException {
    TSExecuteStatementReq request =
        new TSExecuteStatementReq(sessionId, sql, statementId)
            .setFetchSize(fetchRows)
            .setTimeout(QUERY_TIMEOUT_MS);
    TSExecuteStatementResp response = call(() -> client.executeQueryStatementV2(request));
    check(response.getStatus());
    return new Result(sql, fetchRows, response);
  }

  private <T> T call(ThriftCall<T> call) throws TException {
    try (StallTracker.Call tracked = stalls.begin(server)) {
      return call.run();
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
