package io.walfeed.replay.source;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Source;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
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
public class IotdbQueriesTest {
  private static final TSStatus OK = new TSStatus(TSStatusCode.SUCCESS_STATUS.getStatusCode());

  private final StallTracker stalls = StallTracker.unreported();
  private final IotdbConnector connector =
      new IotdbConnector(Source.of("unused", "u", "p").withTimeout(Duration.ofSeconds(1)), stalls);

  private IotdbConnection.Result queryWhoseNextAnswerIs(TSFetchResultsResp next) throws Exception {
    Object server =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {IClientRPCService.Iface.class},
            (proxy, method, arguments) ->
                method.getName().equals("fetchResultsV2")
                    ? next
                    : new TSExecuteStatementResp(OK).setQueryResult(List.of()).setMoreData(true));
    return new IotdbConnection((IClientRPCService.Iface) server, () -> {}, stalls, "IoTDB")
        .query("SELECT", 1);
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
      RetryableException failure =
          assertThrows(RetryableException.class, () -> connector.open(address, false));
      assertEquals(
          "IoTDB failed while connecting: it did not answer in time", failure.getMessage());
    }
  }

  private Class<?> verdict(String doing, TSStatusCode code) {
    TSStatus status = new TSStatus(code.getStatusCode());
    return connector.classify(doing, new StatementExecutionException(status)).getClass();
  }

  @Test
  public void aSemanticErrorEndsTheReplayOnlyWhenItRepeats() {
    assertEquals(RetryableException.class, verdict("a", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(RetryableException.class, verdict("b", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(FatalException.class, verdict("a", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(FatalException.class, verdict("c", TSStatusCode.NO_PERMISSION));
    assertEquals(RetryableException.class, verdict("c", TSStatusCode.TABLE_NOT_EXISTS));
  }
}
