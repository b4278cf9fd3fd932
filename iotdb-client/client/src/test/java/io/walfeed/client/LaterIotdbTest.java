package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonParser;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.RequestType;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** What other releases of IoTDB than 2.0.1-beta answer. */
public class LaterIotdbTest {
  private final FakeCluster cluster = new FakeCluster();
  private final FakeNode node = cluster.add(1);
  private final Source source = Source.of("node1", "u", "p");

  @Test
  public void subscriptionsThatAreOffMeanNoAgent() {
    node.hostsAnswer =
        new Transport.Response(1912, "please set config `subscription_enabled`", List.of());
    WalfeedException failure = assertThrows(WalfeedException.class, () -> cluster.admin(source));
    assertEquals(Kind.NO_AGENT, failure.kind());
    assertFalse(failure.getMessage(), failure.getMessage().contains("subscription_enabled"));
  }

  @Test
  public void anExpiredPasswordAndALockedAccountAreRefusalsAndNoOutage() {
    for (int status : new int[] {820, 822}) {
      node.loginAnswer = new Transport.Response(status, "the reason", List.of());
      WalfeedException failure = assertThrows(WalfeedException.class, () -> cluster.admin(source));
      assertEquals(Kind.DENIED, failure.kind());
      assertTrue(failure.isLoginRefused());
      assertTrue(failure.getMessage(), failure.getMessage().endsWith("the reason"));
    }
  }

  @Test
  public void eachDataNodeThatAnswersTellsItsRelease() {
    node.edits.put(RequestType.HELLO, hello -> hello.remove("iotdb"));
    String later = "{release: '2.0.5', tableModel: true, attributesInWal: false}";
    cluster.add(2).edits.put(RequestType.HELLO, h -> h.add("iotdb", JsonParser.parseString(later)));
    cluster.add(3).health = FakeNode.Health.DEAD;
    Map<Integer, IotdbRelease> releases = cluster.admin(source).releases();
    assertEquals("{1=IoTDB 2.0.1-beta, 2=IoTDB 2.0.5}", releases.toString());
    assertTrue(releases.get(1).logsAttributes());
    assertFalse(releases.get(2).logsAttributes());
  }
}
