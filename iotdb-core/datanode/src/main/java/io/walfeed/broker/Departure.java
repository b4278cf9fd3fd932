package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.wal.EntryGrammar;
import io.walfeed.wal.ProgressWALIterator;
import io.walfeed.wal.RegionLog;
import io.walfeed.wal.WalEntry;
import java.io.IOException;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The last chance of the groups on a DataNode that is leaving the cluster, and its WAL with it. */
final class Departure {
  private static final Logger LOG = LoggerFactory.getLogger(Departure.class);
  private static final long CHECK_MS = 200;

  private final Parts parts;

  Departure(Parts parts) {
    this.parts = parts;
  }

  void awaitDrained() throws InterruptedException {
    long giveUpMs = parts.clock().millis() + parts.settings().get(Setting.REMOVAL_WAIT_IN_MS);
    List<Subscription> behind = behind(List.copyOf(parts.subscriptions().all()));
    while (!behind.isEmpty() && parts.clock().millis() < giveUpMs) {
      Thread.sleep(CHECK_MS);
      behind = behind(behind);
    }
    for (Subscription subscription : behind) {
      LOG.error(
          "Walfeed: this DataNode is being removed, and {} has not committed all the writes that"
              + " it took in. They are LOST to that group: bring its target up to date from IoTDB.",
          subscription.key());
    }
  }

  private static List<Subscription> behind(List<Subscription> subscriptions) {
    return subscriptions.stream()
        .filter(subscription -> subscription.queues().stream().anyMatch(Departure::isOwed))
        .toList();
  }

  /** Lag alone does not tell: until its regions have left, the node stores its peers' writes. */
  private static boolean isOwed(ConsensusPrefetchingQueue queue) {
    RegionLog log = queue.log();
    LogPosition from = queue.progress().position();
    if (log.events().hasAtOrAfter(from)) {
      return true;
    }
    if (from.isBefore(log.beginning())) {
      if (!log.range().isCompleteFrom(from)) {
        return true;
      }
      from = log.beginning();
    }
    try (ProgressWALIterator entries =
        new ProgressWALIterator(log, log.cache(), from.file(), from.offset())) {
      while (entries.hasNext()) {
        WalEntry entry = entries.next();
        if (EntryGrammar.isInsert(entry.bytes()[entry.start()])
            && EntryGrammar.isLocal(entry.bytes(), entry.start())) {
          return true;
        }
      }
      return false;
    } catch (IOException e) {
      LOG.warn("Walfeed: cannot tell what is left unread of {}", log.name(), e);
      return true;
    }
  }
}
