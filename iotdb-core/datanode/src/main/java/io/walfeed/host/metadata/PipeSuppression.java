package io.walfeed.host.metadata;

import io.walfeed.broker.Broker;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostMethod;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.pipe.agent.task.meta.PipeMeta;
import org.apache.iotdb.commons.pipe.agent.task.meta.PipeStaticMeta;
import org.apache.iotdb.commons.pipe.config.constant.PipeConnectorConstant;
import org.apache.iotdb.pipe.api.customizer.parameter.PipeParameters;

/**
 * Keeps the Pipes of incremental topics from running. The ConfigNode makes a Pipe for every
 * subscription. This advice tells such a Pipe that it listens to no region, so it gets no task,
 * which is a normal state for IoTDB.
 */
public final class PipeSuppression {
  private static final ThreadLocal<Boolean> SUPPRESSED = ThreadLocal.withInitial(() -> false);

  private PipeSuppression() {}

  public static void building(PipeStaticMeta pipe) {
    Broker broker = RunningAgent.broker();
    PipeParameters sink = (PipeParameters) HostMethod.SINK_PARAMETERS.call(pipe);
    String topic = sink.getString(PipeConnectorConstant.SINK_TOPIC_KEY);
    SUPPRESSED.set(
        broker != null
            && topic != null
            && pipe.getPipeName().startsWith(PipeStaticMeta.SUBSCRIPTION_PIPE_PREFIX)
            && broker.isIncremental(topic));
  }

  public static void built() {
    SUPPRESSED.remove();
  }

  public static boolean isSuppressed() {
    return SUPPRESSED.get();
  }

  public static final class BuildTasks {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) PipeMeta pipe) {
      building(pipe.getStaticMeta());
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      built();
    }
  }

  public static final class CreateTask {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(1) PipeStaticMeta pipe) {
      building(pipe);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      built();
    }
  }

  public static final class BeforeListeningCheck {
    /** A skipped method returns false. */
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static boolean enter() {
      return isSuppressed();
    }
  }
}
