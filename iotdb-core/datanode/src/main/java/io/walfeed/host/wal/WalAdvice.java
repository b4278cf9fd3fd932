package io.walfeed.host.wal;

import io.walfeed.host.support.CurrentWrite;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALEntry;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALMetaData;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALWriter;
import org.apache.iotdb.db.storageengine.dataregion.wal.utils.MemoryControlledWALEntryQueue;
import org.jspecify.annotations.Nullable;

/** The code that is inlined into IoTDB's WAL classes. It only calls {@link WalFollower}. */
public final class WalAdvice {
  private WalAdvice() {}

  public static final class AfterOpen {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(
        @Advice.Argument(0) String identifier,
        @Advice.Argument(3) long version,
        @Advice.Argument(4) long lastIndex,
        @Advice.FieldValue("walEntries") MemoryControlledWALEntryQueue queue,
        @Advice.FieldValue("currentWALFileWriter") WALWriter writer) {
      WalFollower.opened(identifier, version, lastIndex, queue, writer);
    }
  }

  public static final class AroundRoll {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static WALWriter enter(@Advice.FieldValue("currentWALFileWriter") WALWriter writer) {
      return writer;
    }

    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(
        @Advice.Enter WALWriter sealed,
        @Advice.FieldValue("currentWALFileWriter") WALWriter writer,
        @Advice.FieldValue("currentWALFileVersion") long version) {
      WalFollower.rolled(sealed, writer, version);
    }
  }

  public static final class AroundSegmentWrite {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static int enter(@Advice.Argument(0) ByteBuffer segment) {
      return segment.position();
    }

    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(
        @Advice.Enter int length,
        @Advice.This WALWriter writer,
        @Advice.Argument(0) ByteBuffer segment,
        @Advice.Argument(1) WALMetaData metadata,
        @Advice.FieldValue(WalFollower.FIELD) @Nullable WalFollower follower) {
      if (follower != null) {
        follower.written(writer, segment, length, metadata);
      }
    }
  }

  public static final class AroundPut {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static boolean enter(
        @Advice.Argument(0) WALEntry entry,
        @Advice.FieldValue(WalFollower.FIELD) @Nullable WalFollower follower) {
      return follower != null && follower.accepted(entry);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter boolean counted,
        @Advice.Thrown @Nullable Throwable thrown,
        @Advice.FieldValue(WalFollower.FIELD) WalFollower follower) {
      if (counted && thrown != null) {
        follower.tap().entryRefused(CurrentWrite.ofThread().origin());
      }
    }
  }

  public static final class AfterTake {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.FieldValue(WalFollower.FIELD) @Nullable WalFollower follower) {
      if (follower != null) {
        follower.tap().batchStarted(System.nanoTime());
      }
    }
  }

  public static final class BeforePoll {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    @SuppressWarnings("UnusedVariable") // Assigning them changes the host's arguments.
    static void enter(
        @Advice.Argument(value = 0, readOnly = false) long timeout,
        @Advice.Argument(value = 1, readOnly = false) TimeUnit unit,
        @Advice.FieldValue(WalFollower.FIELD) @Nullable WalFollower follower) {
      if (follower != null) {
        timeout = follower.tap().waitNanos(unit.toNanos(timeout));
        unit = TimeUnit.NANOSECONDS;
      }
    }
  }

  public static final class AfterDelete {
    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(@Advice.Argument(0) String identifier) {
      WalFollower.deleted(identifier);
    }
  }
}
