package io.walfeed.host;

import io.walfeed.broker.Broker;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.pipe.agent.task.meta.PipeMeta;
import org.apache.iotdb.commons.pipe.agent.task.meta.PipeStaticMeta;
import org.apache.iotdb.commons.pipe.config.constant.PipeConnectorConstant;
import org.apache.iotdb.pipe.api.customizer.parameter.PipeParameters;

/**
 * The ConfigNode makes a Pipe for every subscription. One of an incremental topic is told that no
 * region concerns it, so it gets no task: a state that the host knows and copes with.
 */
public final class Pipes {
  private static final ThreadLocal<Boolean> SUPPRESSED = ThreadLocal.withInitial(() -> false);

  private Pipes() {}

  public static void building(PipeStaticMeta pipe) {
    Broker broker = Lifecycle.broker();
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

  static final class BuildTasks {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) PipeMeta pipe) {
      building(pipe.getStaticMeta());
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      built();
    }
  }

  static final class CreateTask {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(1) PipeStaticMeta pipe) {
      building(pipe);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      built();
    }
  }

  static final class Listen {
    /** A skipped method returns false. */
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static boolean enter() {
      return isSuppressed();
    }
  }
}
