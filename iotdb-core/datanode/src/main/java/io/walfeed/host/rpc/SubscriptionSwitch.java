package io.walfeed.host.rpc;

import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostMethod;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.subscription.config.SubscriptionConfig;

/**
 * Later releases of IoTDB switch subscriptions off by default. This advice makes that setting's
 * getter return true, since incremental topics need IoTDB's statements, metadata and handshake.
 *
 * <p>IoTDB's Pipe agent still gets the real value, so it runs no subscription's Pipe. The broker
 * refuses stock topics, and requests without a login.
 */
public final class SubscriptionSwitch {

  private static final ThreadLocal<Boolean> IN_PIPE_AGENT = ThreadLocal.withInitial(() -> false);

  private SubscriptionSwitch() {}

  /** The real value of the setting, if it is called before the broker exists. */
  public static boolean isOnInHost() {
    return !RunningAgent.profile().subscriptionSwitch()
        || (Boolean) HostMethod.SUBSCRIPTION_ENABLED.call(SubscriptionConfig.getInstance());
  }

  public static boolean isForcedOn() {
    return RunningAgent.broker() != null && !IN_PIPE_AGENT.get();
  }

  public static void inPipeAgent(boolean inside) {
    IN_PIPE_AGENT.set(inside);
  }

  public static final class AfterGetter {
    @Advice.OnMethodExit(suppress = Throwable.class)
    @SuppressWarnings("UnusedVariable") // Assigning it changes what the host returns.
    static void exit(@Advice.Return(readOnly = false) boolean enabled) {
      enabled = enabled || isForcedOn();
    }
  }

  public static final class AroundPipeChange {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      inPipeAgent(true);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      inPipeAgent(false);
    }
  }
}
