package io.walfeed.flink;

import static io.walfeed.flink.Fixtures.part;
import static io.walfeed.flink.Fixtures.settings;
import static io.walfeed.flink.Fixtures.split;
import static io.walfeed.flink.Fixtures.stream;
import static org.junit.Assert.assertEquals;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.walfeed.flink.SourceEvents.FeedStreams;
import io.walfeed.flink.SourceEvents.PartsRead;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.ReaderInfo;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.metrics.groups.SplitEnumeratorMetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.jspecify.annotations.Nullable;
import org.junit.Test;

public class WalfeedEnumeratorTest {
  private final SplitDiscovery discovery = mock();
  private final SteppedContext context = new SteppedContext();
  private WalfeedEnumerator enumerator;

  /** Two readers. It notes what they are sent, and runs the periodic call only when told. */
  private static final class SteppedContext implements SplitEnumeratorContext<WalfeedSplit> {
    final Map<Integer, ReaderInfo> readers = new TreeMap<>();
    final List<String> sent = new ArrayList<>();
    Runnable discover = () -> {};

    @Override
    public SplitEnumeratorMetricGroup metricGroup() {
      return UnregisteredMetricsGroup.createSplitEnumeratorMetricGroup();
    }

    @Override
    public void sendEventToSourceReader(int reader, SourceEvent event) {
      sent.add(reader + " hears of " + ((FeedStreams) event).regionStreams().size());
    }

    @Override
    public int currentParallelism() {
      return 2;
    }

    @Override
    public Map<Integer, ReaderInfo> registeredReaders() {
      return readers;
    }

    @Override
    public void assignSplits(SplitsAssignment<WalfeedSplit> splits) {
      splits
          .assignment()
          .forEach(
              (reader, own) -> own.forEach(one -> sent.add(reader + " gets " + one.splitId())));
    }

    @Override
    public void signalNoMoreSplits(int reader) {
      sent.add(reader + " has all");
    }

    @Override
    public <T> void callAsync(Callable<T> call, BiConsumer<T, Throwable> handler) {
      T result;
      try {
        result = call.call();
      } catch (Exception e) {
        throw new AssertionError(e);
      }
      handler.accept(result, null);
    }

    @Override
    public <T> void callAsync(
        Callable<T> call, BiConsumer<T, Throwable> handler, long delayMs, long periodMs) {
      discover = () -> callAsync(call, handler);
    }

    @Override
    public void runInCoordinatorThread(Runnable work) {
      work.run();
    }
  }

  private void start(boolean bounded, @Nullable EnumeratorState state, WalfeedSplit... first) {
    when(discovery.firstSplits()).thenReturn(List.of(first));
    context.readers.clear();
    enumerator = new WalfeedEnumerator(context, settings("g", bounded), discovery, state);
    enumerator.start();
  }

  private void register(int reader) {
    context.readers.put(reader, new ReaderInfo(reader, "localhost"));
    enumerator.addReader(reader);
    enumerator.handleSplitRequest(reader, null);
  }

  private void assertSent(String... expected) {
    assertEquals(List.of(expected), context.sent);
    context.sent.clear();
  }

  @Test
  public void regionsWaitForEveryPartAlsoAcrossARestore() {
    start(false, null, split(part(0)), split(part(1)), split(stream(1, 5)), split(stream(1, 6)));
    register(0);
    register(1);
    assertSent("0 gets history-0", "1 gets history-1");
    enumerator.handleSourceEvent(0, new PartsRead(List.of(0)));

    start(false, enumerator.snapshotState(1));
    register(0);
    register(1);
    assertSent();
    enumerator.handleSourceEvent(0, new PartsRead(List.of(1)));
    assertSent("0 gets region-5", "0 hears of 0", "1 gets region-6", "1 hears of 0");
  }

  @Test
  public void oneReaderCanFinishHistoryBeforeTheNextIsScheduled() {
    start(true, null, split(part(0)), split(part(1)), split(stream(1, 5)), split(stream(1, 6)));
    register(0);
    enumerator.handleSplitRequest(0, null);
    enumerator.handleSourceEvent(0, new PartsRead(List.of(0, 1)));
    assertSent("0 gets history-0", "0 gets history-1", "0 gets region-5", "0 has all");
    register(1);
    assertSent("1 gets region-6", "1 has all");
  }

  @Test
  public void aPartThatComesBackIsNotGivenToAReaderOfTheFeed() {
    start(false, null, split(part(0)), split(stream(1, 5)));
    register(0);
    register(1);
    enumerator.handleSourceEvent(0, new PartsRead(List.of(0)));
    context.sent.clear();

    context.readers.remove(0);
    enumerator.addSplitsBack(List.of(split(part(0)), split(stream(1, 5))), 0);
    assertSent();
    register(0);
    assertSent("0 gets history-0");
    enumerator.handleSourceEvent(0, new PartsRead(List.of(0)));
    assertSent("0 gets region-5", "0 hears of 1");
  }

  @Test
  public void aFirstStreamIsNotAnnouncedAgain() {
    start(false, null, split(stream(1, 5)));
    register(0);
    context.sent.clear();
    when(discovery.streams()).thenReturn(List.of(stream(1, 5)));
    context.discover.run();
    when(discovery.streams()).thenReturn(List.of());
    context.discover.run();
    when(discovery.streams()).thenReturn(List.of(stream(1, 5)));
    context.discover.run();
    assertSent();
  }

  @Test
  public void aNewRegionIsAssignedAndANewStreamIsOnlyAnnounced() {
    start(false, null, split(stream(1, 5)));
    register(0);
    start(false, enumerator.snapshotState(1));
    register(0);
    register(1);
    context.sent.clear();

    when(discovery.streams()).thenReturn(List.of(stream(1, 5), stream(2, 5), stream(1, 6)));
    context.discover.run();
    assertSent("0 hears of 3", "1 gets region-6", "1 hears of 3");
    context.discover.run();
    assertSent();
  }
}
