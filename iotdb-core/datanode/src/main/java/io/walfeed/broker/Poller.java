package io.walfeed.broker;

import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.Delivery;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Gathers one poll's batches from a member's queues, waiting a little if there are none. */
final class Poller {
  /** What ends a back-off or frees memory sends no news. */
  private static final long RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** A region counts as followed only for a few seconds after its queue was last polled. */
  private static final long FOLLOW_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A queue, and whose it is. */
  record Source(Subscription subscription, ConsensusPrefetchingQueue queue) {}

  record Gathered(Source source, Delivery delivery) {}

  /**
   * What a poll asks for.
   *
   * @param enoughBytes no batch is added once there is this much
   * @param holdMs how long to wait for a write
   * @param readMs how long to go on reading a backlog that has yielded nothing so far
   * @param fillUp go on reading for that long even with some batches in hand
   */
  record Order(BatchSpec shape, long enoughBytes, long holdMs, long readMs, boolean fillUp) {}

  private final Prefetcher prefetcher;

  private final InstantSource monotonic;

  Poller(Prefetcher prefetcher, InstantSource monotonic) {
    this.monotonic = monotonic;
    this.prefetcher = prefetcher;
  }

  /** The supplier is asked again after each wait, as regions and members come and go. */
  List<Gathered> poll(
      Member member, Supplier<List<Source>> supplier, Order order, OutgoingReply reply) {
    long start = System.nanoTime();
    List<Gathered> gathered = new ArrayList<>();
    long bytes = 0;
    member.turn++;
    for (boolean late = false; ; ) {
      member.forgetNews();
      List<Source> sources = withNews(member, supplier.get());
      Collections.rotate(sources, member.turn);
      bytes = takeReady(member, sources, order, gathered, bytes, reply);
      boolean readable = sources.stream().anyMatch(source -> source.queue.wantsPrefetch());
      boolean wantsMore =
          order.fillUp
              && bytes < order.enoughBytes
              && sources.stream()
                  .anyMatch(
                      source ->
                          source.queue.wantsPrefetch()
                              && source.subscription.memory.hasRoomFor(order.shape.maxBytes()));
      if (late || (!gathered.isEmpty() && !wantsMore)) {
        sources.forEach(source -> prefetcher.readAhead(source.queue));
        return gathered;
      }
      boolean read = false;
      for (Source source : sources) {
        if (read) {
          prefetcher.readAhead(source.queue);
        } else {
          read = prefetcher.readNow(source.queue);
        }
      }
      long waitMs =
          gathered.isEmpty() ? Math.max(order.holdMs, readable ? order.readMs : 0) : order.readMs;
      long left = start + TimeUnit.MILLISECONDS.toNanos(waitMs) - System.nanoTime();
      late = left <= 0 || Thread.currentThread().isInterrupted();
      if (!read && !late) {
        boolean caughtUp = sources.stream().allMatch(source -> source.queue.isCaughtUp());
        member.awaitNews(Math.min(left, caughtUp ? FOLLOW_AGAIN_NANOS : RECHECK_NANOS));
      }
    }
  }

  /** Leaves out the quiet queues, so that they cost a poll next to nothing. */
  private List<Source> withNews(Member member, List<Source> all) {
    long nowMs = monotonic.millis();
    List<Source> sources = new ArrayList<>();
    for (Source source : all) {
      if (source.queue.quietSpellOf(member) == null) {
        sources.add(source);
      } else {
        source.queue.keepFollowing(nowMs);
      }
    }
    return sources;
  }

  /** One batch from each queue in turn. Returns the new total. */
  private static long takeReady(
      Member member,
      List<Source> sources,
      Order order,
      List<Gathered> into,
      long bytesBefore,
      OutgoingReply reply) {
    long bytes = bytesBefore;
    for (int count = -1; count < into.size(); ) {
      count = into.size();
      for (Source source : sources) {
        Delivery delivery =
            bytes < order.enoughBytes ? source.queue.poll(member, order.shape) : null;
        source.subscription.markActive();
        if (delivery != null) {
          reply.holdBatch(source.subscription.memory, delivery.payload().bytes());
          into.add(new Gathered(source, delivery));
          bytes += delivery.payload().length();
        }
      }
    }
    return bytes;
  }
}
