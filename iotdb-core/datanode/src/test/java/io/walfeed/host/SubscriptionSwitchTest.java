package io.walfeed.host;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.mockito.Mockito.mock;

import io.walfeed.broker.Broker;
import io.walfeed.host.rpc.SubscriptionSwitch;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostClasses;
import io.walfeed.host.weave.HostProfile;
import java.util.Map;
import net.bytebuddy.dynamic.loading.ByteArrayClassLoader;
import org.junit.After;
import org.junit.Test;

/** Runs the woven getter of a host that always answers false. */
public class SubscriptionSwitchTest {
  private static final ClassLoader LOADER = SubscriptionSwitchTest.class.getClassLoader();

  private static boolean isOn(Class<?> config) throws ReflectiveOperationException {
    return (Boolean)
        config
            .getMethod("getSubscriptionEnabled")
            .invoke(config.getMethod("getInstance").invoke(null));
  }

  @After
  public void forgetBroker() {
    RunningAgent.setBroker(null);
    SubscriptionSwitch.inPipeAgent(false);
  }

  @Test
  public void itIsOnOnlyWhileTheBrokerRunsAndNeverForThePipeAgent() throws Exception {
    HostClasses host = StandIns.v2010().classes();
    String type = "org.apache.iotdb." + StandIns.SWITCH;
    byte[] woven =
        HostCheck.weaverFor(host, HostProfile.of(host))
            .transform(LOADER, type.replace('.', '/'), null, null, new byte[0]);
    Class<?> config =
        new ByteArrayClassLoader.ChildFirst(
                LOADER,
                Map.of(
                    type,
                    woven,
                    type + "$SubscriptionConfigHolder",
                    host.locator.locate(type + "$SubscriptionConfigHolder").resolve()))
            .loadClass(type);

    assertFalse(isOn(config));
    RunningAgent.setBroker(mock(Broker.class));
    assertTrue(isOn(config));
    SubscriptionSwitch.inPipeAgent(true);
    assertFalse(isOn(config));
  }
}
