package io.walfeed.group;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertSame;
import static org.mockito.Mockito.mock;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.PrefixSyntax;
import io.walfeed.wal.FakeClock;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Eviction and expiry take no more than they must, and do not hold up the host. */
public class EvictionAndExpiryTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private final FakeClock clock = new FakeClock();
  private final TopicRegistry topics = new TopicRegistry(new PrefixSyntax());
  private LiveRegion region;
  private SubscriptionRegistry subscriptions;
  private Subscription subscription;
  private WalRetention retention;

  @Before
  public void subscribe() throws IOException {
    Path root = folder.getRoot().toPath();
    region = new LiveRegion(root, clock);
    topics.put("t", 7, Map.of("mode", "incremental", "path", "root.db"));
    QueueContext context =
        new QueueContext(
            clock,
            new BufferPool(0),
            new AtomicLong()::incrementAndGet,
            OfficialFraming.ROOM,
            new QueueContext.QueueLimits(100, 1, 20, 60_000, 1 << 20));
    ProgressStore store = new ProgressStore(root.resolve("progress"));
    subscriptions =
        new SubscriptionRegistry(
            region.regions(), topics, store, context, clock, new MemoryBudget(1 << 20));
    Registration registration = new Registration(new GroupKey("t", 7, "g"), "alice", 0);
    subscription = subscriptions.startAtEnd(topics.requireIncremental("t"), registration, false);
    Settings noFloor = Settings.of(Map.of(Setting.RETENTION_MIN_FREE_DISK_IN_BYTES, "0"));
    retention = new WalRetention(region.regions(), subscriptions, noFloor, clock);
  }

  @After
  public void close() throws IOException {
    region.close();
  }

  private void writeFiles(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      region.write(WalFixture.row("root.db.d", i, i));
      region.roll();
    }
    region.deleteOutdatedFiles();
  }

  @Test
  public void theFloorTakesOnlyWhatIsOwedThoughTheDiskShowsNoGainYet() throws IOException {
    writeFiles(5);
    Path root = region.regions().roots().iterator().next();

    retention.enforceFloor(root, new WalRetention.DiskSpace(1000, 1000));
    assertEquals(5, region.log().range().sealedFiles().size());
    retention.enforceFloor(root, new WalRetention.DiskSpace(999, 1000));
    assertEquals(4, region.log().range().sealedFiles().size());
  }

  @Test
  public void aLargeBacklogIsReleasedInSteps() throws IOException {
    writeFiles(WalRetention.MOST_FILES_TRIMMED_AT_ONCE + 3);
    subscriptions.delete(subscription.key());

    retention.enforce();
    assertEquals(3, region.log().range().sealedFiles().size());
    retention.enforce();
    assertFalse(region.log().isRetained());
  }

  @Test(timeout = 60_000)
  public void aMemberWhoJoinsAtTheLastMomentKeepsItsGroup() throws InterruptedException {
    GroupCoordinator groups =
        new GroupCoordinator(mock(), 1, topics, subscriptions, mock(), mock(), 100);
    clock.advance(1000);
    Thread expiry = new Thread(() -> groups.expireIdle(1000));

    subscriptions.evict(
        () -> {
          expiry.start();
          while (expiry.getState() != Thread.State.BLOCKED) {
            Thread.yield();
          }
          subscription.join(new Member("late", BatchSpec.Format.TABLETS, clock.millis()));
        });
    expiry.join();

    assertSame(subscription, subscriptions.find(subscription.key()));
  }
}
