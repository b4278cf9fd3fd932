package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementResp;
import org.apache.iotdb.service.rpc.thrift.TSFetchResultsResp;
import org.junit.Test;

/** How queries end when IoTDB does not answer them properly. */
public class SqlQueriesTest {
  private static final TSStatus OK = new TSStatus(TSStatusCode.SUCCESS_STATUS.getStatusCode());

  private final SqlConnector connector =
      new SqlConnector(Source.of("unused", "u", "p").withTimeout(Duration.ofSeconds(1)));

  private SqlConnection.Result queryWhoseNextAnswerIs(TSFetchResultsResp next) throws Exception {
    Object server =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {IClientRPCService.Iface.class},
            (proxy, method, arguments) ->
                method.getName().equals("fetchResultsV2")
                    ? next
                    : new TSExecuteStatementResp(OK).setQueryResult(List.of()).setMoreData(true));
    return new SqlConnection((IClientRPCService.Iface) server, () -> {}, connector, "IoTDB")
        .start("SELECT", 1);
  }

  @Test
  public void aQueryThatTheDataNodeHasDroppedIsNotTakenForComplete() throws Exception {
    TSFetchResultsResp dropped = new TSFetchResultsResp(OK, false, false).setMoreData(false);
    assertThrows(StatementExecutionException.class, queryWhoseNextAnswerIs(dropped)::next);
    assertNull(queryWhoseNextAnswerIs(dropped.setQueryResult(List.of())).next());
  }

  @Test(timeout = 60_000)
  public void aDataNodeThatSaysNothingIsGivenUpAndTriedAgain() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      List<InetSocketAddress> address = List.of((InetSocketAddress) silent.getLocalSocketAddress());
      QueryException failure =
          assertThrows(QueryException.class, () -> connector.open(address, false));
      assertEquals(
          "IoTDB failed while connecting: it did not answer in time", failure.getMessage());
      assertTrue(failure.isRetryable());
    }
  }

  private boolean isRetryable(String doing, TSStatusCode code) {
    TSStatus status = new TSStatus(code.getStatusCode());
    return connector.classify(doing, new StatementExecutionException(status)).isRetryable();
  }

  @Test
  public void aSemanticErrorIsPermanentOnlyWhenItRepeats() {
    assertTrue(isRetryable("a", TSStatusCode.SEMANTIC_ERROR));
    assertTrue(isRetryable("b", TSStatusCode.SEMANTIC_ERROR));
    assertFalse(isRetryable("a", TSStatusCode.SEMANTIC_ERROR));
    assertFalse(isRetryable("c", TSStatusCode.NO_PERMISSION));
    assertTrue(isRetryable("c", TSStatusCode.TABLE_NOT_EXISTS));
  }
}
