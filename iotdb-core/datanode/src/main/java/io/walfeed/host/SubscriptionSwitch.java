package io.walfeed.host;

import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.subscription.config.SubscriptionConfig;

/**
 * Where the host has switched subscriptions off, switches on what incremental topics need: the
 * statements, the metadata and the handshake. All of these ask one getter.
 *
 * <p>The host's Pipe agent still gets the host's own answer, so it runs no subscription's Pipe. The
 * broker refuses stock topics, and requests without a login.
 */
public final class SubscriptionSwitch {
  static final Signature GETTER =
      new Signature(
          "org.apache.iotdb.commons.subscription.config.SubscriptionConfig",
          "getSubscriptionEnabled",
          "");

  private static final ThreadLocal<Boolean> IN_PIPE_AGENT = ThreadLocal.withInitial(() -> false);

  private SubscriptionSwitch() {}

  /** The host's own answer, if it is asked before there is a broker. */
  static boolean isOnInHost() {
    return !Agent.profile().subscriptionSwitch()
        || (Boolean) HostMethod.SUBSCRIPTION_ENABLED.call(SubscriptionConfig.getInstance());
  }

  public static boolean isForcedOn() {
    return Lifecycle.broker() != null && !IN_PIPE_AGENT.get();
  }

  public static void inPipeAgent(boolean inside) {
    IN_PIPE_AGENT.set(inside);
  }

  static final class Getter {
    @Advice.OnMethodExit(suppress = Throwable.class)
    @SuppressWarnings("UnusedVariable") // Assigning it changes what the host returns.
    static void exit(@Advice.Return(readOnly = false) boolean enabled) {
      enabled = enabled || isForcedOn();
    }
  }

  static final class AroundPipeChange {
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
