package io.walfeed.transcode;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.endpoint.official.CommitContext;
import io.walfeed.endpoint.official.MessageOutput;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.endpoint.official.OfficialRequests;
import io.walfeed.endpoint.official.OfficialRequests.Commit;
import io.walfeed.endpoint.official.OfficialRequests.Poll;
import io.walfeed.io.BufferPool;
import io.walfeed.wal.Fuzzer;
import io.walfeed.wal.OtherEntries;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class TranscodeFuzzTest {
  private static final long MAX_ALLOCATION = 2 << 20;
  private static final BatchLimits LIMITS = new BatchLimits(2000, 10);
  private static final BufferPool POOL = new BufferPool(0);

  @Rule public final Timeout timeout = Timeout.millis(Fuzzer.TIMEOUT_MS);

  private static List<byte[]> inserts(boolean table) {
    List<byte[]> entries = new ArrayList<>();
    for (int seed = 0; seed < 8; seed++) {
      entries.addAll(Batches.entries(Batches.inserts(Batches.seeded(seed), table)));
    }
    return entries;
  }

  @Test
  public void theGrammar() throws Exception {
    List<byte[]> inserts = inserts(false);
    inserts.addAll(inserts(true));
    for (List<byte[]> samples : List.of(inserts, OtherEntries.all())) {
      Fuzzer.run(
          samples,
          15_000,
          MAX_ALLOCATION,
          MalformedEntryException.class,
          entry -> {
            int length = EntryGrammar.length(entry, 0, entry.length);
            assertTrue(length > 0 ? length <= entry.length : -length > entry.length);
          });
    }
  }

  @Test
  public void bothWriters() throws Exception {
    for (boolean table : new boolean[] {false, true}) {
      TestFilter filter = new TestFilter(table, 5, Long.MAX_VALUE, true);
      fuzz(table, () -> new TabletBatchWriter(filter, LIMITS, POOL, 0, 0));
      fuzz(table, () -> new ChangeBatchWriter(filter, LIMITS, POOL));
    }
  }

  private static void fuzz(boolean table, Supplier<BatchWriter> writers) throws Exception {
    BatchWriter writer = writers.get();
    List<byte[]> samples = inserts(table);
    Fuzzer.run(
        samples,
        6000,
        MAX_ALLOCATION,
        MalformedEntryException.class,
        entry -> {
          writer.discard();
          Batches.write(writer, List.of(entry));
        });
    writer.discard();
    assertEquals(
        "damage left something behind in the writer",
        Batches.write(writers.get(), samples).stream().map(Batches::buffer).toList(),
        Batches.write(writer, samples).stream().map(Batches::buffer).toList());
  }

  @Test
  public void officialMessages() throws Exception {
    CommitContext context = new CommitContext(1, 2, "topic", "group", 3);
    ByteBuffer poll = OfficialRequests.poll(new Poll(Set.of("topic"), 1, 2));
    fuzz(OfficialRequests.handshake(Map.of("group-id", "g")), OfficialRequests::handshake);
    fuzz(poll, OfficialRequests::poll);
    fuzz(poll.duplicate().position(Short.BYTES), OfficialRequests::topics);
    fuzz(
        OfficialRequests.commit(new Commit(List.of(context, context), true)),
        OfficialRequests::commit);
    fuzz(
        new MessageOutput().putShort((short) 4).putString("file").putLong(1).finish(),
        message -> OfficialFraming.upgrade(message, "db"));
  }

  private static void fuzz(ByteBuffer sample, Consumer<ByteBuffer> parser) throws Exception {
    byte[] bytes = Arrays.copyOfRange(sample.array(), sample.position(), sample.limit());
    Fuzzer.run(
        List.of(bytes),
        2000,
        MAX_ALLOCATION,
        IllegalArgumentException.class,
        input -> {
          ByteBuffer buffer = ByteBuffer.wrap(input);
          parser.accept(buffer);
          assertEquals(0, buffer.position());
        });
  }
}
