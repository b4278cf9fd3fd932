package io.walfeed.endpoint.walfeed;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;

import io.walfeed.broker.BrokerTestBase;
import io.walfeed.broker.RawClient;
import io.walfeed.group.Member;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

/**
 * What ends the long wait of a member that has every cursor. The broker holds it by the real clock.
 */
public class QuietWaitTest extends BrokerTestBase {
  private static final Requests.Poll LONG = new Requests.Poll(0, 1 << 20, true, null, 9_000L);

  private final ExecutorService connection = Executors.newSingleThreadExecutor();
  private RawClient client;
  private Member member;
  private Thread thread;

  @Before
  public void joinAndSettle() throws Exception {
    region.write(SELECTED);
    connection
        .submit(
            () -> {
              thread = Thread.currentThread();
              client = join("g");
              member = client.member();
              return null;
            })
        .get();
    region.write(SELECTED);
    assertEquals(List.of("INSERT"), connection.submit(client::drain).get());
    connection.submit(client::drain).get();
  }

  @After
  public void stopThread() {
    connection.shutdownNow();
  }

  private Future<Replies.Poll> waitingPoll() {
    Future<Replies.Poll> reply =
        connection.submit(() -> client.call(RequestType.POLL, LONG, Replies.Poll.class));
    while (LockSupport.getBlocker(thread) != member) {
      assertFalse("the poll did not wait", reply.isDone());
      Thread.onSpinWait();
    }
    return reply;
  }

  /** A poll that nothing ends has the same reply in the end, so this must give up before. */
  private static Replies.Poll early(Future<Replies.Poll> reply) throws Exception {
    return reply.get(8, TimeUnit.SECONDS);
  }

  @Test
  public void aWriteEndsItWithTheRow() throws Exception {
    Future<Replies.Poll> reply = waitingPoll();
    region.write(SELECTED);
    assertEquals(1, early(reply).batches().size());
  }

  @Test
  public void aSeekEndsItThoughTheTailStands() throws Exception {
    long epoch = client.cursors().get(0).epoch();
    Future<Replies.Poll> reply = waitingPoll();
    new RawClient(rig, "g").seekToBeginning();
    assertEquals(epoch + 1, early(reply).cursors().get(0).epoch());
  }

  @Test
  public void losingTheStreamEndsIt() throws Exception {
    Future<Replies.Poll> reply = waitingPoll();
    RawClient first = RawClient.joined(rig, "g", "a");
    assertNull("the reply lists all its streams", early(reply).othersWatermarkMs());
    assertEquals(List.of(), early(reply).cursors());
    assertEquals(List.of("INSERT"), first.drain());
  }

  @Test
  public void aClosingClientEndsItAndTheNextToo() throws Exception {
    Future<Replies.Poll> reply = waitingPoll();
    new RawClient(rig, "g")
        .call(
            RequestType.END_WAITS,
            new Requests.EndWaits(RawClient.TOPIC, "g", "member"),
            Requests.Empty.class);
    assertEquals(List.of(), early(reply).cursors());
    assertEquals(
        List.of(),
        early(connection.submit(() -> client.call(RequestType.POLL, LONG, Replies.Poll.class)))
            .cursors());
  }
}
