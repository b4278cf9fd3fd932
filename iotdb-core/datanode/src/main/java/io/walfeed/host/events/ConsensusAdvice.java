package io.walfeed.host.events;

import io.walfeed.host.support.CurrentWrite;
import io.walfeed.protocol.RequestType;
import java.util.concurrent.atomic.AtomicLong;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.consensus.common.request.DeserializedBatchIndexedConsensusRequest;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.jspecify.annotations.Nullable;

/**
 * The code that is inlined into IoTDB's consensus. It tells {@link CurrentWrite} and {@link
 * DeleteCapture} of each write.
 */
public final class ConsensusAdvice {
  private ConsensusAdvice() {}

  public static void batchBegins(int source, Object batch) {
    int writes = ((DeserializedBatchIndexedConsensusRequest) batch).getInsertNodes().size();
    CurrentWrite.ofThread().batchBegins(source, writes);
  }

  public static @Nullable DeleteCapture writeBegins(Object request, DataRegion region) {
    CurrentWrite write = CurrentWrite.ofThread();
    write.begin();
    return DeleteCapture.begin(request, region, write);
  }

  /** The status is null if the host threw. */
  public static void writeEnded(
      @Nullable DeleteCapture begun, Object request, DataRegion region, @Nullable TSStatus status) {
    CurrentWrite write = CurrentWrite.ofThread();
    boolean applied = status != null && status.getCode() == RequestType.STATUS_OK;
    try {
      // The region's first group may have started meanwhile.
      DeleteCapture delete = begun != null ? begun : DeleteCapture.begin(request, region, write);
      if (delete != null) {
        delete.end(applied);
      }
    } finally {
      write.end(applied);
    }
  }

  public static final class LocalIndex {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.FieldValue("searchIndex") AtomicLong last) {
      CurrentWrite.ofThread().localIndexGiven(last.get() + 1);
    }
  }

  public static final class RemoteIndex {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) long index) {
      CurrentWrite.ofThread().indexReceived(index);
    }
  }

  public static final class AroundReplication {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) int source, @Advice.Argument(1) Object batch) {
      batchBegins(source, batch);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      CurrentWrite.ofThread().batchEnded();
    }
  }

  public static final class AroundWrite {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static @Nullable DeleteCapture enter(
        @Advice.Argument(0) Object request, @Advice.FieldValue("region") DataRegion region) {
      return writeBegins(request, region);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter @Nullable DeleteCapture begun,
        @Advice.Argument(0) Object request,
        @Advice.FieldValue("region") DataRegion region,
        @Advice.Return @Nullable TSStatus status) {
      writeEnded(begun, request, region, status);
    }
  }
}
