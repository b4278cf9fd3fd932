package io.walfeed.host;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.Test;

public class WeaverTest {
  private static final ClassLoader LOADER = WeaverTest.class.getClassLoader();
  private static final String WAL_MANAGER = Hooks.ALL.get(0).type();

  private static String refusal(Hook extra, Map<String, List<String>> fields) {
    List<Hook> hooks = new ArrayList<>(List.of(extra));
    hooks.addAll(Hooks.ALL);
    return assertThrows(IllegalStateException.class, () -> Weaver.prepare(hooks, fields, LOADER))
        .getMessage();
  }

  @Test
  public void everyHookFitsTheSupportedRelease() {
    Weaver weaver = Weaver.prepare(Hooks.ALL, Hooks.FIELDS_READ, LOADER);
    for (Hook hook : Hooks.ALL) {
      assertNotNull(
          hook.toString(),
          weaver.transform(LOADER, hook.type().replace('.', '/'), null, null, new byte[0]));
    }
    assertNull(weaver.transform(LOADER, "java/lang/String", null, null, new byte[0]));
  }

  @Test
  public void whatTheHostLacksIsNamed() {
    Class<?> advice = Lifecycle.BeforeWalRecovery.class;
    assertEquals(
        "the host has no class org.apache.iotdb.Gone",
        refusal(new Hook("org.apache.iotdb.Gone", "start", "", advice), Map.of()));
    assertEquals(
        "the host has no method " + WAL_MANAGER + ".start(int)",
        refusal(new Hook(WAL_MANAGER, "start", "int", advice), Map.of()));
    assertEquals(
        "the host has no field " + WAL_MANAGER + ".gone",
        refusal(Hooks.ALL.get(0), Map.of(WAL_MANAGER, List.of("gone"))));
  }

  @Test
  public void adviceThatDoesNotFitItsMethodIsNamed() {
    String refusal = refusal(new Hook(WAL_MANAGER, "stop", "", WalAdvice.Rolled.class), Map.of());
    assertTrue(refusal, refusal.startsWith("the hooks on " + WAL_MANAGER + " do not fit"));
  }
}
