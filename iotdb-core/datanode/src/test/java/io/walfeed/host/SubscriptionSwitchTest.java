package io.walfeed.host;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.mockito.Mockito.mock;

import io.walfeed.broker.Broker;
import java.lang.reflect.Field;
import java.util.Map;
import net.bytebuddy.dynamic.loading.ByteArrayClassLoader;
import org.junit.After;
import org.junit.Test;

/** Runs the woven getter of a host that always answers false. */
public class SubscriptionSwitchTest {
  private static final ClassLoader LOADER = SubscriptionSwitchTest.class.getClassLoader();

  private static void setBroker(Broker broker) throws ReflectiveOperationException {
    Field field = Lifecycle.class.getDeclaredField("broker");
    field.setAccessible(true);
    field.set(null, broker);
  }

  private static boolean isOn(Class<?> config) throws ReflectiveOperationException {
    return (Boolean)
        config
            .getMethod("getSubscriptionEnabled")
            .invoke(config.getMethod("getInstance").invoke(null));
  }

  @After
  public void forgetBroker() throws ReflectiveOperationException {
    setBroker(null);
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
    setBroker(mock(Broker.class));
    assertTrue(isOn(config));
    SubscriptionSwitch.inPipeAgent(true);
    assertFalse(isOn(config));
  }
}
