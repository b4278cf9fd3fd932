package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.client.Source;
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
 * Runs queries on one DataNode, over IoTDB's Thrift interface. IoTDB's own session does not do for
 * a copy: its limit on frames is fixed for the whole JVM, its fetch size for the session, and it
 * takes a query that the server has dropped for one that is complete.
 */
final class IotdbConnection implements AutoCloseable {
  private static final int LOGIN_TIMEOUT_MS = 10_000;
  private static final int BUFFER_BYTES = 64 << 10;

  /** The server's limit covers a whole query. The socket's timeout bounds each answer. */
  private static final long QUERY_TIMEOUT_MS = 7 * 86_400_000L;

  private interface Call<T> {
    T run() throws TException;
  }

  private final IClientRPCService.Iface client;
  private final Runnable disconnect;
  private final Waits waits;
  private final String server;
  private long sessionId;
  private long statementId;

  IotdbConnection(IClientRPCService.Iface client, Runnable disconnect, Waits waits, String server) {
    this.client = client;
    this.disconnect = disconnect;
    this.waits = waits;
    this.server = server;
  }

  static IotdbConnection open(
      InetSocketAddress address, Source source, boolean tableModel, int timeoutMs, Waits waits)
      throws TException, StatementExecutionException {
    TSocket socket =
        new TSocket(
            TConfigurationConst.defaultTConfiguration,
            address.getHostString(),
            address.getPort(),
            Math.min(timeoutMs, LOGIN_TIMEOUT_MS));
    TElasticFramedTransport frames =
        new TElasticFramedTransport(socket, BUFFER_BYTES, Integer.MAX_VALUE, true);
    IotdbConnection connection =
        new IotdbConnection(
            new IClientRPCService.Client(new TBinaryProtocol(frames)),
            socket::close,
            waits,
            "IoTDB at " + address.getHostString() + ":" + address.getPort());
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

  /**
   * Starts a query.
   *
   * @param fetchRows an answer has whole blocks, and ends with the one that reaches this number
   */
  Result query(String sql, int fetchRows) throws TException, StatementExecutionException {
    TSExecuteStatementReq request =
        new TSExecuteStatementReq(sessionId, sql, statementId)
            .setFetchSize(fetchRows)
            .setTimeout(QUERY_TIMEOUT_MS);
    TSExecuteStatementResp response = call(() -> client.executeQueryStatementV2(request));
    check(response.getStatus());
    return new Result(sql, fetchRows, response);
  }

  private <T> T call(Call<T> call) throws TException {
    try (Waits.Wait wait = waits.begin(server)) {
      return call.run();
    }
  }

  private static void check(TSStatus status) throws StatementExecutionException {
    if (status.getCode() != TSStatusCode.SUCCESS_STATUS.getStatusCode()) {
      throw new StatementExecutionException(status);
    }
  }

  /** A query's rows, block by block. After a failure, close the connection in place of this. */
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

    /** Without the time of the tree model. */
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
      // IoTDB 1.3 tells a query's order by name. It differs from the header's for aligned series.
      Map<String, Integer> byName = header.getColumnNameIndexMap();
      Integer index = byName == null ? null : byName.get(names().get(column));
      return block.getColumn(index == null ? column : index);
    }

    @Nullable String text(TsBlock block, int column, int row) {
      Column values = column(block, column);
      return values.isNull(row) ? null : values.getBinary(row).getStringValue(UTF_8);
    }

    /** Null at the end. */
    @Nullable TsBlock next() throws TException, StatementExecutionException {
      while (fetched.isEmpty() && more) {
        TSFetchResultsReq request =
            new TSFetchResultsReq(sessionId, sql, fetchRows, header.getQueryId(), true)
                .setTimeout(QUERY_TIMEOUT_MS);
        TSFetchResultsResp response = call(() -> client.fetchResultsV2(request));
        check(response.getStatus());
        // The end of a result comes with a list of blocks, if only an empty one.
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

  /** Any thread may call it, to end a call. The DataNode ends the session by itself. */
  @Override
  public void close() {
    disconnect.run();
  }
}
