package io.walfeed.it.faults;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Names;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Folds what the members of one group read, from history on, into one set of points. One thread
 * polls them in turn, and now and then one dies without committing and is replaced.
 */
final class HistoryMirror implements AutoCloseable {
  private static final int MEMBERS = 2;

  final Cells cells = new Cells();
  int historyRows;
  int deletes;
  int deaths;

  private final Random random = new Random(1);
  private final WalfeedConsumer.Builder builder;
  private final String topic;
  private final WalfeedConsumer[] members = new WalfeedConsumer[MEMBERS];

  HistoryMirror(Source source, String topic) {
    this.topic = topic;
    builder =
        WalfeedConsumer.builder(source)
            .group(Names.unique("g"))
            .fromHistory()
            .fetchAheadBytes(4_000);
    Arrays.setAll(members, any -> join());
  }

  private WalfeedConsumer join() {
    WalfeedConsumer member = builder.build();
    member.subscribe(topic);
    return member;
  }

  /** Polls each member once. After changes, one in that many dies; none if it is 0. */
  void step(int deathOneIn) {
    for (int i = 0; i < MEMBERS; i++) {
      List<Change> changes = members[i].poll(Duration.ofMillis(10));
      changes.forEach(this::apply);
      if (deathOneIn > 0 && !changes.isEmpty() && random.nextInt(deathOneIn) == 0) {
        members[i].close();
        members[i] = join();
        deaths++;
      } else {
        members[i].commit();
      }
    }
  }

  private void apply(Change change) {
    if (change instanceof Insert insert) {
      cells.add(insert.toTablet());
      historyRows += insert.isHistory() ? insert.rowCount() : 0;
    } else if (change instanceof Delete delete) {
      deletes++;
      cells.removeIf(
          key ->
              delete.paths().contains(key.series())
                  && key.time() >= delete.startTime()
                  && key.time() <= delete.endTime());
    }
  }

  boolean isInHistory() {
    return Stream.of(members).anyMatch(member -> !member.historyProgress().finished());
  }

  /** Whether the group has committed all that was written before the call. */
  boolean isCaughtUp() {
    return !isInHistory()
        && members[0].describe().streams().stream()
            .allMatch(
                range -> range.committed() != null && !range.committed().isBefore(range.end()));
  }

  @Override
  public void close() {
    Stream.of(members).forEach(WalfeedConsumer::close);
  }
}
