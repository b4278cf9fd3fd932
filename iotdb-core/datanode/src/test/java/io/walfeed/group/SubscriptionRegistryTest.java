package io.walfeed.group;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.DeliveredBatch;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.PrefixSyntax;
import io.walfeed.wal.FakeClock;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Progress files and retention, stepped with a fake clock. Every WAL file holds one row. */
public class SubscriptionRegistryTest {
  private static final BatchSpec SPEC = new BatchSpec(BatchSpec.Format.TABLETS, 4096);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private final FakeClock clock = new FakeClock();
  private final TopicRegistry topics = new TopicRegistry(new PrefixSyntax());
  private LiveRegion region;
  private ProgressStore store;
  private SubscriptionRegistry subscriptions;

  @Before
  public void open() throws IOException {
    region = new LiveRegion(folder.getRoot().toPath(), clock);
    store = new ProgressStore(folder.getRoot().toPath().resolve("progress"));
    topics.put("t", 7, Map.of("mode", "incremental", "path", "root.db", "retention.bytes", "0"));
    subscriptions = newSubscriptions();
  }

  @After
  public void close() throws IOException {
    region.close();
  }

  private SubscriptionRegistry newSubscriptions() {
    QueueContext context =
        new QueueContext(
            clock,
            new BufferPool(0),
            new AtomicLong()::incrementAndGet,
            OfficialFraming.ROOM,
            new QueueContext.QueueLimits(100, 1, 20, 60_000, 1 << 20));
    return new SubscriptionRegistry(
        region.regions(), topics, store, context, clock, new MemoryBudget(1 << 20));
  }

  private static Registration registration(String group) {
    return new Registration(new GroupKey("t", 7, group), "alice", 0);
  }

  private Subscription subscribe(String group) {
    return subscriptions.startAtEnd(topics.requireIncremental("t"), registration(group), false);
  }

  private Subscription restart(String group) throws IOException {
    region.crashAndRestart();
    subscriptions = newSubscriptions();
    subscriptions.recover(List.of(registration(group)), true);
    return subscriptions.find(registration(group).key());
  }

  private void writeFiles(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      region.write(WalFixture.row("root.db.d", i, i));
      region.roll();
    }
    region.deleteOutdatedFiles();
  }

  /** Returns how many batches it committed. */
  private static int consume(Subscription subscription) {
    ConsensusPrefetchingQueue queue = subscription.streams().queues().get(0);
    int batches = 0;
    do {
      for (DeliveredBatch next; (next = queue.poll("member", SPEC)) != null; batches++) {
        queue.ack(next.id());
      }
    } while (queue.prefetch());
    return batches;
  }

  private void enforce(String cap) {
    Settings settings =
        Settings.of(
            Map.of(
                Setting.RETENTION_MAX_SIZE_IN_BYTES,
                cap,
                Setting.RETENTION_MIN_FREE_DISK_IN_BYTES,
                "0"));
    new WalRetention(region.regions(), subscriptions, settings, clock).enforce();
  }

  @Test
  public void aGroupStartsAfterWritesThatAreStillInTheHostsBuffer() throws IOException {
    region.accept(WalFixture.row("root.db.d", 1, 1));
    Subscription subscription = subscribe("g");
    writeFiles(2);
    assertEquals(2, consume(subscription));
  }

  @Test
  public void walGoesOnlyOnceItsCommitIsSaved() throws IOException {
    Subscription subscription = subscribe("g");
    writeFiles(3);
    assertEquals(3, consume(subscription));
    enforce("1GB");

    subscription = restart("g");
    assertEquals("the commits were not saved, so all comes again", 3, consume(subscription));
    subscription.progress().save();
    enforce("1GB");
    assertEquals(List.of(), List.copyOf(region.log().range().sealedFiles()));
    assertEquals(0, consume(restart("g")));
  }

  @Test
  public void pastTheCapTheSlowestGroupIsToldOfItsLossAndTheOthersGoOn() throws IOException {
    Subscription slow = subscribe("slow");
    Subscription quick = subscribe("quick");
    writeFiles(3);
    consume(quick);
    quick.progress().save();
    writeFiles(1);
    enforce(Long.toString(region.log().range().diskBytes() - 1));

    assertEquals(1, consume(quick));
    assertNull(quick.anyFailure());
    assertEquals(0, consume(slow));
    String failure = slow.anyFailure();
    assertTrue(failure, failure.contains("file 0 offset 0 to file 1 offset 0 is lost"));
    assertTrue(failure, failure.contains("walfeed group reset --topic t --group slow"));
  }

  @Test
  public void nothingIsRetainedForAGroupThatHasExpiredOrGone() throws IOException {
    Subscription subscription = subscribe("g");
    writeFiles(2);
    Path retained = region.log().range().directory();
    subscriptions.expire(subscription);
    enforce("1GB");
    assertFalse(Files.exists(retained));
    assertTrue(restart("g").failure().contains("has expired"));

    subscription = subscribe("g");
    writeFiles(1);
    assertEquals(1, consume(subscription));
    subscriptions.delete(subscription.key());
    enforce("1GB");
    assertFalse(region.log().isRetained());
    assertEquals(List.of(), store.files());
  }

  @Test
  public void aDamagedProgressFileIsNamedAndHoldsAllWal() throws IOException {
    Subscription subscription = subscribe("g");
    writeFiles(2);
    consume(subscription);
    subscription.progress().save();
    Path file = store.pathOf(subscription.key());
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length - 5] ^= 1;
    Files.write(file, bytes);

    subscription = restart("g");
    subscription.progress().save();
    enforce("1GB");
    assertTrue(subscription.failure(), subscription.failure().contains(file + " of group g"));
    assertTrue(Arrays.equals(bytes, Files.readAllBytes(file)));
    assertEquals(LogPosition.ZERO, region.log().beginning());
  }

  @Test
  public void aGroupCreatedJustAfterThisNodeDiedGetsNothingFromBefore() throws IOException {
    subscribe("other");
    long earlyMs = clock.advance(1000);
    writeFiles(2);
    restart("other");
    long lateMs = Math.max(clock.millis(), System.currentTimeMillis()) + 60_000;
    Registration late = new Registration(new GroupKey("t", 7, "late"), "alice", lateMs);
    Registration early = new Registration(new GroupKey("t", 7, "early"), "alice", earlyMs);
    subscriptions.adopt(late);
    subscriptions.adopt(early);
    writeFiles(1);

    assertEquals(1, consume(subscriptions.find(late.key())));
    assertEquals(3, consume(subscriptions.find(early.key())));
  }

  @Test
  public void aNameNeverBecomesAPath() throws IOException {
    subscribe("../../\0 con");
    assertEquals(1, store.files().size());
    assertTrue(store.files().get(0).getFileName().toString().matches("[0-9a-f]{32}\\.progress"));
  }

  private static void assertRefusesMembers(Subscription subscription) {
    Member late = new Member("late", BatchSpec.Format.TABLETS, 0);
    assertEquals(
        Failure.Code.NOT_JOINED,
        assertThrows(RequestRefusedException.class, () -> subscription.join(late)).code());
    assertEquals(List.of(), subscription.members());
  }

  @Test
  public void aRequestThatStillHoldsAReplacedSubscriptionCannotJoinIt() {
    Subscription open = subscribe("g");
    subscriptions.expire(open);
    Subscription expired = subscriptions.find(open.key());
    Subscription restarted = subscribe("g");

    assertRefusesMembers(open);
    assertRefusesMembers(expired);
    assertTrue("it still says why", expired.isExpired());
    Member member = new Member("member", BatchSpec.Format.TABLETS, 0);
    assertFalse(subscriptions.tryJoin(open, member, () -> {}));
    assertTrue(subscriptions.tryJoin(restarted, member, () -> {}));
    assertEquals(List.of(member), restarted.members());
  }
}
