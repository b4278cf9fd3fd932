package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.RequestType;
import java.time.Duration;
import java.util.Set;
import org.junit.Before;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;

/** A call that an earlier agent cannot serve says so, and leaves the rest working. */
public class EarlierAgentTest {
  private final FakeCluster cluster = new FakeCluster();
  private final FakeNode node = cluster.add(1);
  private final Source source = Source.of("node1", "u", "p");

  @Before
  public void forgetTheFeatures() {
    node.edits.put(RequestType.HELLO, hello -> hello.remove("features"));
  }

  private static void assertTooOld(ThrowingRunnable call) {
    WalfeedException failure = assertThrows(WalfeedException.class, call);
    assertEquals(WalfeedException.Kind.REFUSED, failure.kind());
    assertTrue(failure.getMessage(), failure.getMessage().contains("node1:6667 is too old"));
  }

  @Test
  public void aConsumerThatClaimsDoesNotJoinAsAnOrdinaryOne() {
    assertTooOld(() -> cluster.consumer(source).manualAssignment().build().subscribe("t"));
    assertEquals(0, node.count(RequestType.JOIN));
  }

  @Test
  public void aRefusedPausePausesNothing() {
    WalfeedConsumer consumer = cluster.consumer(source).build();
    consumer.subscribe("t");
    assertTooOld(() -> consumer.pause(Set.of(RegionStream.of(node.stream))));
    node.end = 1;
    consumer.poll(Duration.ZERO);
    cluster.run(1_000);
    assertEquals(1, consumer.poll(Duration.ZERO).size());
  }

  @Test
  public void membersAndResetsCannotBeLookedInto() {
    WalfeedAdmin admin = cluster.admin(source);
    assertTooOld(admin::members);
    assertTooOld(() -> admin.evict("t", "g", "m"));
    assertTooOld(() -> admin.measureReset("t", "g", SeekTarget.end()));
  }
}
