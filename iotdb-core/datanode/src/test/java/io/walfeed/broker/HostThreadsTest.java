package io.walfeed.broker;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Event;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.Test;

/** The host's threads go on whatever the agent's are doing. A test that fails here hangs. */
public class HostThreadsTest extends BrokerTestBase {
  private static final Event LOAD = Event.ofRegion(Event.Kind.LOAD, "root.db", false);

  @Test
  public void regionsAreCreatedWrittenAndDroppedWhileTheAgentsLockIsHeld() throws Exception {
    RawClient client = join("g");
    rig.threads().defer("control");
    LiveRegion slow = rig.createRegion("root.slow");
    CountDownLatch holding = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    rig.host.syntax.onDatabase(
        () -> {
          holding.countDown();
          Uninterruptibles.awaitUninterruptibly(release);
        });
    // The control thread asks the topic about that database, and gets stuck under the lock.
    FutureTask<Void> control = new FutureTask<>(rig.threads()::runTasks, null);
    new Thread(control).start();
    holding.await();

    LiveRegion created = rig.createRegion("root.db");
    created.write(SELECTED);
    created.record(LOAD);
    created.roll();
    created.drop();
    slow.write(OTHER);
    rig.broker().metadata().topicAnnounced("other", 1, Map.of("mode", "incremental"));
    rig.broker().metadata().topicDropped("other");
    rig.broker().metadata().groupChanged("g", true, topic -> Set.of());
    rig.broker().metadata().groupsListed(List.of(), Set.of());

    assertEquals(List.of(), rig.broker().health().problems());
    rig.advance(WatchedScheduler.STUCK_AFTER_MS);
    assertTrue(rig.broker().health().problems().get(0).contains("walfeed-control has been stuck"));
    release.countDown();
    control.get();
    assertEquals(List.of(), rig.broker().health().problems());
    assertEquals(List.of("INSERT", "LOAD"), client.drain());
  }

  @Test
  public void theWalThreadLeavesTheSideFilesToAnother() throws IOException {
    RawClient client = join("g");
    rig.threads().runTasks();
    Path retained = region.log().range().directory();
    long arrivalMs = rig.wall.advance(5);
    region.write(SELECTED);
    assertFalse(
        Files.exists(retained.resolve("0.arrivals")) || Files.exists(retained.resolve("0.crc")));
    assertEquals(arrivalMs, region.log().arrivals(0).timeOf(0));
    assertEquals(List.of("INSERT"), client.drain());
    assertTrue(
        Files.exists(retained.resolve("0.arrivals")) && Files.exists(retained.resolve("0.crc")));
  }

  @Test
  public void aNewRegionThatNoGroupWantsIsReleased() throws IOException {
    join("g");
    LiveRegion unwanted = rig.createRegion("root.unwanted");
    settle();
    assertFalse(Files.exists(unwanted.log().range().directory()));
  }

  @Test
  public void anInterruptOfTheHostsThreadSpoilsNoSave() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    client.drainAndCommit();
    Thread.currentThread().interrupt();
    region.record(LOAD);
    client.disconnect();
    assertTrue(Thread.interrupted());
    rig.crash();
    rig.restart();
    assertEquals(List.of("LOAD"), join("g").drain());
  }

  @Test
  public void anErrorInAPeriodicTaskDoesNotEndTheSchedule() {
    SteppedScheduler stepped = new SteppedScheduler();
    AtomicInteger rounds = new AtomicInteger();
    new WatchedScheduler(stepped, rig.monotonic)
        .repeat(
            "failing",
            1,
            () -> {
              rounds.incrementAndGet();
              throw new LinkageError("expected by the test");
            });
    stepped.runPeriodicTasks();
    stepped.runPeriodicTasks();
    assertEquals(2, rounds.get());
  }
}
