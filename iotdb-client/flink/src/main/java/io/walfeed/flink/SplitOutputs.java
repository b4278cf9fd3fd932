package io.walfeed.flink;

import io.walfeed.client.RegionStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.jspecify.annotations.Nullable;

/** A reader's outputs, each of which has a watermark of its own, and whether the reader is idle. */
final class SplitOutputs<T> {
  /** Before any event time, and far enough from the limit that an operator can subtract from it. */
  private static final Watermark EARLIEST = new Watermark(Long.MIN_VALUE / 2);

  private final ReaderOutput<T> main;
  private final Map<String, SourceOutput<T>> open = new HashMap<>();
  private @Nullable SourceOutput<T> history;
  private boolean idle;

  SplitOutputs(ReaderOutput<T> main) {
    this.main = main;
  }

  SourceOutput<T> of(RegionStream stream) {
    return stream.isHistory() ? history() : open(WalfeedSplit.idOf(stream));
  }

  /**
   * Rows of history come in no order of time, so they must not move a watermark. Flink shows every
   * record to its output's generator, but heeds that no more once the output is released. The one
   * watermark keeps the reader from counting as idle, which would let other inputs move time on.
   */
  SourceOutput<T> history() {
    if (history == null) {
      history = main.createOutputForSplit("history");
      history.emitWatermark(EARLIEST);
      main.releaseOutputForSplit("history");
    }
    return history;
  }

  SourceOutput<T> open(String splitId) {
    idle = false;
    return open.computeIfAbsent(splitId, main::createOutputForSplit);
  }

  /** Flink makes an output for each split that it hands over, so this is due for all of them. */
  void release(String splitId) {
    main.createOutputForSplit(splitId);
    main.releaseOutputForSplit(splitId);
    open.remove(splitId);
  }

  /** Keeps a reader with nothing to read from holding back the job's watermark. */
  void markIdleIfNoneIsOpen() {
    if (open.isEmpty() && !idle) {
      idle = true;
      // A reader is idle only if its splits' outputs and its main one both say so.
      main.createOutputForSplit("none").markIdle();
      main.releaseOutputForSplit("none");
      main.markIdle();
    }
  }
}
