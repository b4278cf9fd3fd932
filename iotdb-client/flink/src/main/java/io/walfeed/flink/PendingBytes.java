package io.walfeed.flink;

import io.walfeed.client.GroupStatus;
import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.flink.metrics.Gauge;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The WAL after the committed positions of a reader's streams. A gauge must not block, so it gives
 * the last answer and asks for the next. If nobody reads it, it costs nothing.
 */
final class PendingBytes implements Gauge<Long> {
  private static final Logger LOG = LoggerFactory.getLogger(PendingBytes.class);
  private static final long REFRESH_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final SourceSettings settings;
  private final Supplier<Set<RegionStream>> streams;
  private @Nullable Thread asking;
  private long askedAtNanos;
  private volatile long bytes;

  PendingBytes(SourceSettings settings, Supplier<Set<RegionStream>> streams) {
    this.settings = settings;
    this.streams = streams;
  }

  @Override
  public synchronized Long getValue() {
    long now = System.nanoTime();
    Set<RegionStream> own = streams.get();
    if (!own.isEmpty()
        && (asking == null || (!asking.isAlive() && now - askedAtNanos > REFRESH_NANOS))) {
      askedAtNanos = now;
      asking = new Thread(() -> refresh(own), "walfeed-pending-bytes");
      asking.setDaemon(true);
      asking.start();
    }
    return bytes;
  }

  private void refresh(Set<RegionStream> own) {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(settings.source().get())) {
      bytes =
          admin.status().groups().stream()
              .filter(g -> g.topic().equals(settings.topic()) && g.group().equals(settings.group()))
              .flatMap(group -> group.streams().stream())
              .filter(progress -> own.contains(progress.stream()))
              .mapToLong(GroupStatus.Progress::lagBytes)
              .sum();
    } catch (WalfeedException e) {
      LOG.debug("Cannot ask for the lag of group {}", settings.group(), e);
    }
  }
}
