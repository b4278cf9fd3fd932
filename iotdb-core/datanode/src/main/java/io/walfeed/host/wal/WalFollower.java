package io.walfeed.host.wal;

import io.walfeed.host.support.CurrentWrite;
import io.walfeed.host.support.PrivateFields;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.log.RegionTap;
import io.walfeed.log.StrayWal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.apache.iotdb.consensus.ConsensusFactory;
import org.apache.iotdb.db.conf.IoTDBConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALEntry;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALEntryType;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALSignalEntry;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALMetaData;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALWriter;
import org.apache.iotdb.db.storageengine.dataregion.wal.utils.MemoryControlledWALEntryQueue;
import org.apache.iotdb.db.storageengine.dataregion.wal.utils.WALMode;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells a region's {@link RegionTap} what the host's WAL buffer does. */
public final class WalFollower {
  /** The field that is added to IoTDB's WAL writer and entry queue, to hold their follower. */
  public static final String FIELD = "walfeed$follower";

  private static final Logger LOG = LoggerFactory.getLogger(WalFollower.class);

  private final RegionTap tap;
  private final @Nullable StrayWal stray;

  private WalFollower(RegionTap tap, @Nullable StrayWal stray) {
    this.tap = tap;
    this.stray = stray;
  }

  public RegionTap tap() {
    return tap;
  }

  /** The identifier is the database and the region's number, joined by a hyphen. */
  public static void opened(
      String identifier,
      long version,
      long lastIndex,
      MemoryControlledWALEntryQueue queue,
      WALWriter writer) {
    RunningAgent.withBroker(
        "follow the WAL of " + identifier,
        broker -> {
          StrayWal stray = broker.strayWal(regionOf(identifier));
          if (stray != null) {
            PrivateFields.write(queue, FIELD, new WalFollower(stray.tap(), stray));
          } else if (hasConsensusWal()) {
            String database = identifier.substring(0, identifier.lastIndexOf('-'));
            Path file = writer.getLogFile().toPath();
            WalFollower follower =
                new WalFollower(
                    broker.regionOpened(
                        database,
                        regionOf(identifier),
                        version,
                        lastIndex,
                        file,
                        () -> wake(queue)),
                    null);
            PrivateFields.write(writer, FIELD, follower);
            PrivateFields.write(queue, FIELD, follower);
          }
        });
  }

  /** Whether IoTDB is configured with the WAL of IoTConsensus, which the agent needs. */
  public static boolean hasConsensusWal() {
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    return config.getWalMode() != WALMode.DISABLE
        && config.getDataRegionConsensusProtocolClass().equals(ConsensusFactory.IOT_CONSENSUS);
  }

  private static int regionOf(String identifier) {
    return Integer.parseInt(identifier.substring(identifier.lastIndexOf('-') + 1));
  }

  /** Wakes IoTDB's WAL serializer, with a signal that it ignores and does not write. */
  private static void wake(MemoryControlledWALEntryQueue queue) {
    try {
      queue.put(new WALSignalEntry(WALEntryType.WAL_FILE_INFO_END_MARKER));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  public static void rolled(WALWriter sealed, WALWriter next, long version) {
    if (PrivateFields.read(sealed, FIELD) instanceof WalFollower follower) {
      PrivateFields.write(next, FIELD, follower);
      RunningAgent.withBroker(
          "follow a WAL roll",
          broker -> follower.tap.log().rolled(version, next.getLogFile().toPath()));
    }
  }

  public static void deleted(String identifier) {
    RunningAgent.withBroker(
        "retire the WAL of " + identifier, broker -> broker.regionDeleted(regionOf(identifier)));
  }

  /** Counts an entry that IoTDB has queued. False for one that will not be in the log. */
  public boolean accepted(WALEntry entry) {
    if (entry.isSignal() || entry.getType() == WALEntryType.MEMORY_TABLE_CHECKPOINT) {
      return false;
    }
    if (stray != null) {
      stray.entryAccepted(CurrentWrite.ofThread().origin().node());
      return false;
    }
    tap.entryAccepted(CurrentWrite.ofThread().originIn(tap));
    return true;
  }

  /** Only a batch's last segment comes with the entries' sizes, and ends with a whole entry. */
  public void written(WALWriter writer, ByteBuffer segment, int length, WALMetaData metadata) {
    List<Integer> sizes = metadata.getBuffersSize();
    try {
      ByteBuffer bytes = segment.duplicate().position(0).limit(length);
      if (length > 0) {
        tap.log().segmentWritten(writer.originalSize() - length, bytes);
      }
      if (!sizes.isEmpty()) {
        tap.batchWritten(sizes, bytes, writer.originalSize(), writer.getOffset());
      }
    } catch (IOException | RuntimeException e) {
      LOG.error("Walfeed: failed to follow a write to {}", writer.getLogFile(), e);
    }
  }
}
