package io.walfeed.host;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.host.wal.WalAdvice;
import io.walfeed.host.weave.Hook;
import io.walfeed.host.weave.HostClasses;
import io.walfeed.host.weave.HostProfile;
import io.walfeed.host.weave.MethodSignature;
import io.walfeed.host.weave.UnsupportedHostException;
import io.walfeed.host.weave.Weaver;
import java.util.List;
import net.bytebuddy.dynamic.ClassFileLocator;
import org.junit.Test;

public class WeaverTest {
  private static final ClassLoader LOADER = WeaverTest.class.getClassLoader();
  private static final HostClasses HOST =
      new HostClasses(ClassFileLocator.ForClassLoader.of(LOADER));
  private static final String WAL_MANAGER =
      "org.apache.iotdb.db.storageengine.dataregion.wal.WALManager";

  private static String refusal(Hook hook) {
    return assertThrows(
            UnsupportedHostException.class,
            () -> Weaver.prepare(List.of(hook), Hooks.FOLLOWER_FIELD, HOST))
        .getMessage();
  }

  @Test
  public void onlyTheHookedClassesAreChanged() {
    Weaver weaver = HostCheck.weaverFor(HOST, HostProfile.of(HOST));

    assertNotNull(weaver.transform(LOADER, WAL_MANAGER.replace('.', '/'), null, null, new byte[0]));
    assertNull(weaver.transform(LOADER, "java/lang/String", null, null, new byte[0]));
  }

  @Test
  public void everyAlternativeThatTheHostLacksIsNamed() {
    List<MethodSignature> alternatives =
        List.of(
            new MethodSignature("org.apache.iotdb.Gone", "start", ""),
            new MethodSignature(WAL_MANAGER, "start", "int"));

    assertEquals(
        "the host has no method org.apache.iotdb.Gone.start() or " + WAL_MANAGER + ".start(int)",
        refusal(new Hook(alternatives, LifecycleAdvice.BeforeWalRecovery.class)));
  }

  @Test
  public void adviceThatDoesNotFitItsMethodIsNamed() {
    String refusal = refusal(new Hook(WAL_MANAGER, "stop", "", WalAdvice.AroundRoll.class));

    assertTrue(refusal, refusal.startsWith("the hooks on " + WAL_MANAGER + " do not fit"));
  }
}
