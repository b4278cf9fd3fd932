package io.walfeed.log;

import io.walfeed.common.StoredAs;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * One run of the DataNode, as a region's WAL saw it. IoTDB goes on from the last index that its
 * recovery finds, so after a crash it uses some again that its replicas have already received.
 *
 * @param firstFile names the run
 * @param firstIndex that of its first write
 * @param lastIndexBefore the highest index that the log has of the run before. That can be at or
 *     above the first index, since IoTDB's recovery stops reading at a table delete.
 * @param lastMayBeCut whether the replicas may have entries of that index that the log lacks
 */
public record WalRun(
    @StoredAs("firstFile") long firstFile,
    @StoredAs("firstIndex") long firstIndex,
    @StoredAs("lastIndexBefore") long lastIndexBefore,
    @StoredAs("lastMayBeCut") boolean lastMayBeCut) {

  /** A replica that has missed more restarts than this repeats all that it is unsure of. */
  private static final int MOST_KEPT = 16;

  static List<WalRun> append(List<WalRun> earlier, WalRun run) {
    Stream<WalRun> kept = earlier.stream().skip(Math.max(0, earlier.size() + 1 - MOST_KEPT));
    return Stream.concat(kept, Stream.of(run)).toList();
  }

  /** The lowest index that may have been used again since that file was written. */
  public static long firstReusedAfter(long file, List<WalRun> runs) {
    return lowestAfter(file, runs, WalRun::firstIndex);
  }

  /** Of the writes up to that file's run, the log may have lost any with a higher index. */
  public static long lastKeptAfter(long file, List<WalRun> runs) {
    return lowestAfter(file, runs, run -> run.lastIndexBefore - (run.lastMayBeCut ? 1 : 0));
  }

  private static long lowestAfter(long file, List<WalRun> runs, ToLongFunction<WalRun> index) {
    if (runs.size() == MOST_KEPT && file < runs.get(0).firstFile) {
      return 0;
    }
    return runs.stream()
        .filter(run -> run.firstFile > file)
        .mapToLong(index)
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
