package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Source;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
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

  private final AtomicLong nowMs = new AtomicLong();
  private final List<String> log = new ArrayList<>();
  private final Waits waits = new Waits(nowMs::get, log::add);
  private final IotdbSessions sessions =
      new IotdbSessions(Source.of("unused", "u", "p").withTimeout(Duration.ofSeconds(1)), waits);

  private IotdbConnection.Result queryWhoseNextAnswerIs(TSFetchResultsResp next) throws Exception {
    Object server =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {IClientRPCService.Iface.class},
            (proxy, method, arguments) ->
                method.getName().equals("fetchResultsV2")
                    ? next
                    : new TSExecuteStatementResp(OK).setQueryResult(List.of()).setMoreData(true));
    return new IotdbConnection((IClientRPCService.Iface) server, () -> {}, waits, "IoTDB")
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
      StartOver failure = assertThrows(StartOver.class, () -> sessions.open(address, false));
      assertEquals(
          "IoTDB failed while connecting: it did not answer in time", failure.getMessage());
    }
  }

  private Class<?> verdict(String doing, TSStatusCode code) {
    TSStatus status = new TSStatus(code.getStatusCode());
    return sessions.failure(doing, new StatementExecutionException(status)).getClass();
  }

  @Test
  public void aSemanticErrorEndsTheReplayOnlyWhenItRepeats() {
    assertEquals(StartOver.class, verdict("a", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(StartOver.class, verdict("b", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(ReplayException.class, verdict("a", TSStatusCode.SEMANTIC_ERROR));
    assertEquals(ReplayException.class, verdict("c", TSStatusCode.NO_PERMISSION));
    assertEquals(StartOver.class, verdict("c", TSStatusCode.TABLE_NOT_EXISTS));
  }

  @Test
  public void aWaitIsAStallOnceItIsLongOrHasFailed() {
    try (Waits.Wait slow = waits.begin("IoTDB")) {
      nowMs.set(4_999);
      assertEquals(Optional.empty(), waits.stall());
      try (Waits.Wait locked = waits.begin("PostgreSQL")) {
        locked.retrying("lock timeout");
        locked.retrying("lock timeout");
        assertTrue(waits.isRetrying());
        assertEquals("PostgreSQL: lock timeout", waits.stall().orElseThrow().cause());
        assertEquals(List.of("PostgreSQL: lock timeout; trying again"), log);
      }
      nowMs.set(8_000);
      assertFalse(waits.isRetrying());
      assertEquals(Optional.of(new Replay.Stall("IoTDB", Duration.ofSeconds(8))), waits.stall());
    }
    assertEquals(Optional.empty(), waits.stall());
  }
}
