package io.walfeed.host.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import io.walfeed.group.GroupKey;
import io.walfeed.group.NodeRemoval;
import io.walfeed.group.Registration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerMeta;
import org.apache.iotdb.confignode.rpc.thrift.TCreateConsumerReq;
import org.junit.Test;

/** Pins what the ConfigNode stores for the agent. Every later release must read these bytes. */
public class ConfigNodeRegistryTest {
  private static final String REGISTRATION_ID = "__walfeed.e6c5cb53a4398a2e3a9c4fd11f8988e5";

  private static TCreateConsumerReq stored(String id, String consumer, String key, String json) {
    String text = Base64.getEncoder().encodeToString(("\1" + json).getBytes(UTF_8));
    return new TCreateConsumerReq()
        .setConsumerGroupId(id)
        .setConsumerId(consumer)
        .setConsumerAttributes(Map.of(key, text));
  }

  private static ConsumerGroupMeta announced(TCreateConsumerReq request) {
    return new ConsumerGroupMeta(
        request.getConsumerGroupId(),
        0,
        new ConsumerMeta(request.getConsumerId(), 0, request.getConsumerAttributes()));
  }

  @Test
  public void aRegistrationHasTheBytesOfTheFirstRelease() {
    Registration registration = new Registration(new GroupKey("t", 7, "g"), "<é>", 9);
    String json =
        """
        {"key":{"topic":"t","topicCreatedMs":7,"group":"g"},"owner":"<é>","createdMs":9}""";
    TCreateConsumerReq stored = stored(REGISTRATION_ID, "walfeed", "registration", json);

    assertEquals(stored, ConfigNodeRegistry.requestFor(registration));
    assertEquals(Optional.of(registration), ConfigNodeRegistry.read(announced(stored)));
  }

  @Test
  public void aRemovalHasThePinnedBytes() {
    NodeRemoval removal = new NodeRemoval(3, Map.of("e6c5", new NodeRemoval.Outcome(9, true)));
    String json =
        """
        {"node":3,"groups":{"e6c5":{"createdMs":9,"drained":true}}}""";
    TCreateConsumerReq stored = stored("__walfeed.removed.3", "walfeed-removal", "removal", json);

    assertEquals(stored, ConfigNodeRegistry.requestFor(removal));
    assertEquals(Optional.of(removal), ConfigNodeRegistry.readRemoval(announced(stored)));
  }

  @Test
  public void anIncompleteRecordIsSkipped() {
    for (String json : new String[] {"{\"owner\":\"a\"}", "{\"key\":{},\"owner\":\"a\"}"}) {
      assertEquals(
          Optional.empty(),
          ConfigNodeRegistry.read(
              announced(stored(REGISTRATION_ID, "walfeed", "registration", json))));
    }
    for (String json : new String[] {"{}", "{\"groups\":{\"e6c5\":null}}"}) {
      assertEquals(
          Optional.empty(),
          ConfigNodeRegistry.readRemoval(
              announced(stored("__walfeed.removed.3", "walfeed-removal", "removal", json))));
    }
  }
}
