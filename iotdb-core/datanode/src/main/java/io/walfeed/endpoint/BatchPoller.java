package io.walfeed.endpoint;

import io.walfeed.failover.ReturnGate;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.DeliveredBatch;
import io.walfeed.queue.Prefetcher;
import io.walfeed.topic.TopicRevision;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Gathers one poll's batches from a member's queues, waiting a little if there are none. */
public final class BatchPoller {
  /** Nothing wakes a poll when a redelivery's back-off ends, or when memory is freed. */
  private static final long RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** A region's short flush deadline lasts only a few seconds, so a waiting poll must renew it. */
  private static final long FOLLOW_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A batch, and the queue that it came from. */
  public record PolledBatch(GroupQueue source, DeliveredBatch delivery) {
    /** The revision of the topic that selected its changes. */
    public TopicRevision revision() {
      return source.subscription().topic().revisionAt(source.queue().log(), delivery.from());
    }
  }

  /**
   * How much a poll collects, and how long it waits.
   *
   * @param enoughBytes no batch is added once there is this much
   * @param holdMs how long to wait for a write
   * @param readMs how long to go on reading a backlog that has yielded nothing so far
   * @param fillUp go on reading for that long even when it has some batches
   */
  public record PollPlan(
      BatchSpec spec, long enoughBytes, long holdMs, long readMs, boolean fillUp) {}

  private final Prefetcher prefetcher;
  private final AccessControl access;
  private final InstantSource monotonic;
  private final ReplyLimits limits;
  private final ReturnGate gate;

  public BatchPoller(
      Prefetcher prefetcher,
      AccessControl access,
      InstantSource monotonic,
      ReplyLimits limits,
      ReturnGate gate) {
    this.gate = gate;
    this.prefetcher = prefetcher;
    this.access = access;
    this.monotonic = monotonic;
    this.limits = limits;
  }

  public ReplyLimits limits() {
    return limits;
  }

  /**
   * Returns the batches to send. If the user may not read one of them, all go back to their queues,
   * so that nothing is skipped, and this throws.
   *
   * @param queues is asked again after each wait, since regions and members come and go
   */
  public List<PolledBatch> poll(
      ClientSession session, Member member, Supplier<List<GroupQueue>> queues, PollPlan plan) {
    List<PolledBatch> batches = gather(session, member, queues, plan);
    if (batches.isEmpty() || access.isAdministrator()) {
      return batches;
    }
    try {
      for (PolledBatch batch : batches) {
        access.requireDeliverable(
            batch.source.subscription().topic(),
            batch.revision(),
            batch.source.queue().log().name().database(),
            batch.delivery.payload().tables());
      }
      return batches;
    } catch (RuntimeException refused) {
      batches.forEach(batch -> batch.source.queue().release(member));
      throw refused;
    }
  }

  /** See {@link ReturnGate#holds}. */
  public boolean holdsBack(Member member) {
    return gate.holds(member);
  }

  /** As {@link #poll}, for a caller that checks the user's privileges itself. */
  public List<PolledBatch> gather(
      ClientSession session, Member member, Supplier<List<GroupQueue>> queues, PollPlan plan) {
    long start = System.nanoTime();
    List<PolledBatch> gathered = new ArrayList<>();
    long bytes = 0;
    int rotation = session.nextPoll();
    for (boolean timedOut = false; ; ) {
      member.clearWakeUp();
      List<GroupQueue> sources =
          withoutQuietQueues(member, gate.holds(member) ? List.of() : queues.get());
      Collections.rotate(sources, rotation);
      bytes = takeReady(member, sources, plan, gathered, bytes, session.replyMemory());
      boolean readable = sources.stream().anyMatch(source -> source.queue().wantsPrefetch());
      boolean wantsMore =
          plan.fillUp
              && bytes < plan.enoughBytes
              && sources.stream()
                  .anyMatch(
                      source ->
                          source.queue().wantsPrefetch()
                              && source.subscription().memory().hasRoomFor(plan.spec.maxBytes()));
      if (timedOut || (!gathered.isEmpty() && !wantsMore)) {
        sources.forEach(source -> prefetcher.readAhead(source.queue()));
        return gathered;
      }
      boolean read = false;
      for (GroupQueue source : sources) {
        if (read) {
          prefetcher.readAhead(source.queue());
        } else {
          read = prefetcher.readNow(source.queue());
        }
      }
      long waitMs =
          gathered.isEmpty() ? Math.max(plan.holdMs, readable ? plan.readMs : 0) : plan.readMs;
      long leftNanos = start + TimeUnit.MILLISECONDS.toNanos(waitMs) - System.nanoTime();
      timedOut = leftNanos <= 0 || !member.mayWait();
      if (!read && !timedOut) {
        boolean caughtUp = sources.stream().allMatch(source -> source.queue().isCaughtUp());
        member.awaitWakeUp(Math.min(leftNanos, caughtUp ? FOLLOW_AGAIN_NANOS : RECHECK_NANOS));
      }
    }
  }

  /** Leaves out the queues that have nothing new, so that they cost a poll next to nothing. */
  private List<GroupQueue> withoutQuietQueues(Member member, List<GroupQueue> all) {
    long nowMs = monotonic.millis();
    List<GroupQueue> sources = new ArrayList<>();
    for (GroupQueue source : all) {
      if (source.queue().quietTailFor(member) == null) {
        sources.add(source);
      } else {
        source.queue().keepFollowing(nowMs);
      }
    }
    return sources;
  }

  /** Takes ready batches, one from each queue in turn. Returns the new total of bytes. */
  private static long takeReady(
      Member member,
      List<GroupQueue> sources,
      PollPlan plan,
      List<PolledBatch> into,
      long bytesBefore,
      ReplyMemory reply) {
    long bytes = bytesBefore;
    for (int count = -1; count < into.size(); ) {
      count = into.size();
      for (GroupQueue source : sources) {
        DeliveredBatch delivery =
            bytes < plan.enoughBytes ? source.queue().poll(member, plan.spec) : null;
        source.subscription().streams().markPolled();
        if (delivery != null) {
          reply.holdBatch(source.subscription().memory(), delivery.payload().bytes());
          into.add(new PolledBatch(source, delivery));
          bytes += delivery.payload().length();
        }
      }
    }
    return bytes;
  }
}
