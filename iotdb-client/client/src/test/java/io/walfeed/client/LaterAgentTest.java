package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.RequestType;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.Test;

/** Replies as a later release might write them. */
public class LaterAgentTest {
  private final FakeCluster cluster = new FakeCluster();
  private final FakeNode node = cluster.add(1);
  private final Source source = Source.of("node1", "u", "p");

  /** Every object in a reply, at any depth. */
  private static List<JsonObject> objects(JsonElement json) {
    List<JsonObject> found = new ArrayList<>();
    if (json.isJsonObject()) {
      found.add(json.getAsJsonObject());
      json.getAsJsonObject().asMap().values().forEach(part -> found.addAll(objects(part)));
    } else if (json.isJsonArray()) {
      json.getAsJsonArray().forEach(part -> found.addAll(objects(part)));
    }
    return found;
  }

  private List<Object> askEverything() {
    try (WalfeedAdmin admin = cluster.admin(source)) {
      return List.of(
          admin.nodes(),
          admin.status(),
          admin.describe("t", "g").streams(),
          admin.history("t", "g"),
          admin.previewReset("t", "g", SeekTarget.end()));
    }
  }

  @Test
  public void anUnknownStateIsNotTakenForAHealthyOne() {
    node.edits.put(
        RequestType.STATUS,
        reply ->
            objects(reply).stream()
                .filter(part -> part.has("state"))
                .forEach(
                    queue -> {
                      queue.addProperty("state", "PAUSED");
                      queue.addProperty("reason", "by an operator");
                    }));
    GroupStatus.Progress progress = cluster.admin(source).status().groups().get(0).streams().get(0);
    assertEquals(GroupStatus.State.STALLED, progress.state());
    assertEquals(
        "the agent reports a state that this release does not know: by an operator",
        progress.reason());
  }

  @Test
  public void anUnknownFailureCodeIsARefusalWithOrWithoutItsMessage() {
    node.refusals.put(RequestType.STATUS, new Failure(Failure.Code.DENIED, "too many"));
    node.edits.put(RequestType.STATUS, failure -> failure.addProperty("code", "THROTTLED"));
    WalfeedException failure = assertThrows(WalfeedException.class, cluster.admin(source)::status);
    assertEquals(Kind.REFUSED, failure.kind());
    assertEquals("too many", failure.getMessage());
    node.edits.put(RequestType.STATUS, json -> json.remove("message"));
    failure = assertThrows(WalfeedException.class, cluster.admin(source)::status);
    assertEquals("node1:6667 refused STATUS", failure.getMessage());
  }

  @Test
  public void unknownFieldsAreIgnored() {
    List<Object> before = askEverything();
    for (RequestType type : RequestType.values()) {
      node.edits.put(type, reply -> objects(reply).forEach(part -> part.addProperty("later", 1)));
    }
    assertEquals(before, askEverything());
  }

  @Test
  public void aMissingFieldIsHarmlessOrAProtocolError() {
    int refused = 0;
    for (RequestType type : RequestType.values()) {
      AtomicBoolean removed = new AtomicBoolean(true);
      for (int field = 0; removed.getAndSet(false); field++) {
        int chosen = field;
        node.edits.clear();
        node.edits.put(type, reply -> removed.set(removeField(reply, chosen)));
        try {
          askEverything();
        } catch (WalfeedException e) {
          assertTrue(e.getMessage(), e.kind() == Kind.PROTOCOL || e.kind() == Kind.MISCONFIGURED);
          refused++;
        }
      }
    }
    assertTrue(refused + " were refused", refused >= 30);
  }

  /** Removes the nth of all fields, if there are that many. */
  private static boolean removeField(JsonObject reply, int n) {
    int left = n;
    for (JsonObject part : objects(reply)) {
      if (left < part.size()) {
        part.remove(List.copyOf(part.keySet()).get(left));
        return true;
      }
      left -= part.size();
    }
    return false;
  }
}
