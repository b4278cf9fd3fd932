package io.walfeed.queue;

import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.PrefixSyntax;
import io.walfeed.topic.Topic;
import io.walfeed.transcode.EncodedBatch;
import io.walfeed.wal.FakeClock;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.tsfile.write.record.Tablet;
import org.jspecify.annotations.Nullable;

/** A region on disk, and queues on it. Each row and event is known by its timestamp. */
final class QueueRig implements AutoCloseable {
  static final String SELECTED = "root.db.in";
  static final long ACK_TIMEOUT_MS = 60_000;
  static final BatchSpec TABLETS = new BatchSpec(BatchSpec.Format.TABLETS, 4096);
  static final BatchSpec CHANGES = new BatchSpec(BatchSpec.Format.CHANGES, 4096);

  final FakeClock clock = new FakeClock();
  final PrefixSyntax syntax = new PrefixSyntax();
  final LiveRegion region;
  final MemoryBudget budget;
  final QueueContext context;
  private final Topic topic = syntax.topic(SELECTED);

  QueueRig(Path folder, int batchEntries, long budgetBytes, long inFlightBytes) throws IOException {
    region = new LiveRegion(folder, clock).retain();
    budget = new MemoryBudget(budgetBytes);
    context =
        new QueueContext(
            clock,
            new BufferPool(1 << 20),
            new AtomicLong()::incrementAndGet,
            OfficialFraming.ROOM,
            new QueueContext.QueueLimits(1000, batchEntries, 20, ACK_TIMEOUT_MS, inFlightBytes));
  }

  ConsensusPrefetchingQueue open() {
    return open(new CommitState.Progress(0, LogPosition.ZERO));
  }

  ConsensusPrefetchingQueue open(CommitState.Progress start) {
    return open(topic, "g", start);
  }

  ConsensusPrefetchingQueue open(String group) {
    return open(topic, group, new CommitState.Progress(0, LogPosition.ZERO));
  }

  ConsensusPrefetchingQueue open(Topic of, String group, CommitState.Progress start) {
    return new ConsensusPrefetchingQueue(
        region.log(),
        StreamScope.own(region.log().name().incarnation()),
        of,
        group,
        start,
        context,
        budget.newAccount(),
        () -> {},
        () -> {});
  }

  static byte[] row(long time) {
    return WalFixture.row(SELECTED, time, time);
  }

  static Event delete(String device, long time) {
    return new Event(Event.Kind.DELETE, List.of(device), null, List.of(), List.of(), time, time);
  }

  /** Polls, reading as much as that takes. */
  static @Nullable DeliveredBatch tryNext(
      ConsensusPrefetchingQueue queue, Object member, BatchSpec spec) {
    DeliveredBatch delivery = queue.poll(member, spec);
    while (delivery == null && queue.prefetch()) {
      delivery = queue.poll(member, spec);
    }
    return delivery;
  }

  static DeliveredBatch next(ConsensusPrefetchingQueue queue, Object member) {
    return Objects.requireNonNull(tryNext(queue, member, TABLETS), "nothing was delivered");
  }

  /** Takes all that there is, without committing it. */
  static List<Long> drain(ConsensusPrefetchingQueue queue, Object member, BatchSpec spec) {
    List<Long> times = new ArrayList<>();
    for (DeliveredBatch next; (next = tryNext(queue, member, spec)) != null; ) {
      times.addAll(times(next, spec));
    }
    return times;
  }

  static List<Long> times(DeliveredBatch delivery, BatchSpec spec) {
    EncodedBatch payload = delivery.payload();
    ByteBuffer in = ByteBuffer.wrap(payload.bytes(), payload.start(), payload.length());
    List<Long> times = new ArrayList<>();
    for (int item = 0; item < payload.items(); item++) {
      if (spec.format() == BatchSpec.Format.TABLETS) {
        Tablet tablet = Tablet.deserialize(in);
        Arrays.stream(tablet.getTimestamps(), 0, tablet.getRowSize()).forEach(times::add);
      } else {
        readChange(in, times);
      }
    }
    return times;
  }

  private static void readChange(ByteBuffer in, List<Long> times) {
    int start = in.position();
    ByteBuffer body = in.slice(start + ChangeLayout.HEADER_BYTES, in.getInt(start + 1));
    in.position(start + ChangeLayout.HEADER_BYTES + body.remaining());
    if (in.get(start) == ChangeLayout.EVENT) {
      times.add(Codec.decode(body, Event.class).startTime());
      return;
    }
    body.position(Integer.BYTES + body.getInt());
    int rows = body.getInt();
    for (int columns = body.getInt(); columns > 0; columns--) {
      int nameBytes = body.getInt();
      body.position(body.position() + nameBytes + 2);
    }
    for (int row = 0; row < rows; row++) {
      times.add(body.getLong());
    }
  }

  @Override
  public void close() throws IOException {
    region.close();
  }
}
