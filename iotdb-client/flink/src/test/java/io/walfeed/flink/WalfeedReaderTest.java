package io.walfeed.flink;

import static io.walfeed.flink.Fixtures.at;
import static io.walfeed.flink.Fixtures.part;
import static io.walfeed.flink.Fixtures.split;
import static io.walfeed.flink.Fixtures.stream;
import static org.junit.Assert.assertEquals;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.clearInvocations;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.SourceEvents.FeedStreams;
import io.walfeed.flink.SourceEvents.PartsRead;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.Before;
import org.junit.Test;

/** Steps a reader, whose fetcher gives it the batches that the test has queued. */
public class WalfeedReaderTest {
  private static final RegionStream STREAM = stream(1, 5);
  private static final Position END_OF_PART =
      Position.of(part(3), Long.MAX_VALUE, Long.MAX_VALUE, 2);

  private final SourceReaderContext context = mock();
  private final Fetcher fetcher = mock();
  private final ReaderOutput<String> output = mock();
  private final SourceOutput<String> splitOutput = mock();
  private final Queue<Batch> batches = new ArrayDeque<>();
  private WalfeedReader<String> reader;

  @Before
  public void connectTheSeams() {
    when(context.metricGroup())
        .thenReturn(UnregisteredMetricsGroup.createSourceReaderMetricGroup());
    when(fetcher.take()).then(call -> batches.poll());
    when(output.createOutputForSplit(any())).thenReturn(splitOutput);
  }

  private void start(WalfeedSplit... restored) {
    WalfeedDeserializer<String> twoRows =
        (change, out) -> {
          out.collect("first", -1);
          out.collect("second", 2_999);
        };
    reader = new WalfeedReader<>(context, fetcher, twoRows, false, true);
    reader.addSplits(List.of(restored));
    reader.start();
  }

  private static Insert insertBefore(long nextOffset) {
    Insert insert = mock();
    when(insert.stream()).thenReturn(STREAM);
    when(insert.nextPosition()).thenReturn(at(STREAM, nextOffset));
    return insert;
  }

  private void fetch(Position position, Change... changes) {
    batches.add(new Batch(List.of(changes), List.of(position), Set.of(), TimeUnit.MICROSECONDS, 0));
  }

  private InputStatus drain() throws Exception {
    InputStatus status;
    do {
      status = reader.pollNext(output);
    } while (status == InputStatus.MORE_AVAILABLE);
    return status;
  }

  private Position checkpoint(long id) {
    return reader.snapshotState(id).get(0).cursors().get(0).position();
  }

  @Test
  public void aCheckpointFallsBetweenChangesAndIsCommittedWhenComplete() throws Exception {
    start(split(STREAM));
    fetch(at(STREAM, 90), insertBefore(10), insertBefore(20));

    reader.pollNext(output);
    verify(splitOutput).collect("first", -1);
    verify(splitOutput).collect("second", 2);
    assertEquals(at(STREAM, 10), checkpoint(1));
    drain();
    assertEquals("past what the topic leaves out", at(STREAM, 90), checkpoint(2));

    verify(fetcher, never()).commit(any());
    reader.notifyCheckpointComplete(1);
    verify(fetcher).commit(List.of(at(STREAM, 10)));
  }

  @Test
  public void aPartIsReportedOnceACompleteCheckpointHasItsEnd() throws Exception {
    start(split(part(3)));
    checkpoint(1);
    fetch(END_OF_PART);
    drain();
    verify(context).sendSplitRequest();
    checkpoint(2);

    reader.notifyCheckpointComplete(1);
    verify(context, never()).sendSourceEventToCoordinator(any());
    reader.notifyCheckpointComplete(2);
    verify(context).sendSourceEventToCoordinator(new PartsRead(List.of(3)));
  }

  @Test
  public void aRestoredPartThatIsReadIsReportedAgainAndDroppedWhenTheFeedBegins() {
    start(new WalfeedSplit(List.of(new Cursor(part(3), END_OF_PART, null))));
    verify(context).sendSourceEventToCoordinator(new PartsRead(List.of(3)));
    assertEquals(END_OF_PART, checkpoint(1));

    reader.handleSourceEvents(FeedStreams.of(List.of(stream(1, 3))));
    assertEquals(List.of(), reader.snapshotState(2));
  }

  @Test
  public void aNewStreamJoinsItsRegionEvenWhileThatIsPaused() {
    start(split(STREAM));
    reader.pauseOrResumeSplits(List.of("region-5"), List.of());
    reader.handleSourceEvents(FeedStreams.of(List.of(STREAM, stream(2, 5), stream(2, 6))));

    verify(fetcher).assign(List.of(Cursor.fromGroupStart(stream(2, 5))));
    verify(fetcher).setPaused(Set.of(STREAM, stream(2, 5)));
    assertEquals(List.of(split(STREAM, stream(2, 5))), reader.snapshotState(1));
    reader.pauseOrResumeSplits(List.of(), List.of("region-5"));
    verify(fetcher).setPaused(Set.of());
  }

  @Test
  public void aReaderWhoseStreamsHaveEndedIsIdle() throws Exception {
    start(split(STREAM));
    reader.handleSourceEvents(FeedStreams.of(List.of(STREAM)));
    drain();
    verify(output, never()).markIdle();

    batches.add(new Batch(List.of(), List.of(), Set.of(STREAM), TimeUnit.MILLISECONDS, 0));
    assertEquals(InputStatus.NOTHING_AVAILABLE, drain());
    verify(output).releaseOutputForSplit("region-5");
    verify(output).markIdle();
  }

  @Test
  public void aStreamThatHasEndedIsNotAssignedAgainAndHasAnOutputOnceItReturns() throws Exception {
    start(split(STREAM));
    batches.add(
        new Batch(List.of(), List.of(at(STREAM, 7)), Set.of(STREAM), TimeUnit.MILLISECONDS, 0));
    drain();
    reader.handleSourceEvents(FeedStreams.of(List.of(STREAM)));
    drain();
    verify(fetcher, never()).assign(List.of(new Cursor(STREAM, at(STREAM, 7), null)));

    clearInvocations(output);
    batches.add(new Batch(List.of(), List.of(), Set.of(), TimeUnit.MILLISECONDS, 0));
    drain();
    verify(output).createOutputForSplit("region-5");
    verify(output, never()).releaseOutputForSplit("region-5");
  }

  @Test
  public void aBoundedStreamNeverCommitsPastItsStop() throws Exception {
    start(new WalfeedSplit(List.of(new Cursor(STREAM, null, at(STREAM, 10)))));
    reader.notifyNoMoreSplits();
    assertEquals(InputStatus.NOTHING_AVAILABLE, drain());

    fetch(at(STREAM, 90), insertBefore(10));
    assertEquals(InputStatus.END_OF_INPUT, drain());
    assertEquals(at(STREAM, 10), checkpoint(1));
  }
}
