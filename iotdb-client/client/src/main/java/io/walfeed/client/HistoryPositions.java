package io.walfeed.client;

import io.walfeed.common.BigEndian;
import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Map;
import java.util.TreeMap;

/**
 * Positions in a topic's history. The devices are spread by a hash over a fixed number of
 * <i>parts</i>, each of which looks like a stream. A part is read in the order of those hashes, and
 * a device in the order of time, so a position stays valid whatever devices come and go.
 *
 * <p>Positions are stored, so none of this may change: the file is the hash, and the offset and the
 * item hold the time's upper 63 bits and its lowest one.
 */
final class HistoryPositions {
  /** No DataNode has this id. */
  static final int NODE = -1;

  private static final long LAST_OFFSET = Long.MAX_VALUE;
  private static final long AFTER_LAST_TIME = 2;

  private HistoryPositions() {}

  /** 63 bits of the SHA-256 of the names, each with its length. Tags are sorted by name. */
  static long hash(String database, String target, Map<String, String> tags) {
    MessageDigest digest;
    try {
      digest = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JVM has SHA-256", e);
    }
    digest.update(ColumnBuilder.cellOf(database));
    digest.update(ColumnBuilder.cellOf(target));
    new TreeMap<>(tags)
        .forEach(
            (name, value) -> {
              digest.update(ColumnBuilder.cellOf(name));
              digest.update(ColumnBuilder.cellOf(value));
            });
    return BigEndian.getLong(digest.digest(), 0) >>> 1;
  }

  static int partOf(long hash) {
    return (int) (hash % HistoryPart.COUNT);
  }

  static RegionStream stream(int part) {
    return new RegionStream(NODE, part, 0);
  }

  static RegionStream streamOf(long hash) {
    return stream(partOf(hash));
  }

  static LogPosition at(long hash, long time) {
    long unsigned = time ^ Long.MIN_VALUE;
    return new LogPosition(hash, unsigned >>> 1, unsigned & 1);
  }

  static LogPosition after(long hash, long time) {
    return time == Long.MAX_VALUE ? afterDevice(hash) : at(hash, time + 1);
  }

  static LogPosition afterDevice(long hash) {
    return new LogPosition(hash, LAST_OFFSET, AFTER_LAST_TIME);
  }

  /** The first time of the device that lies at or after a position which is before its end. */
  static long firstTimeFrom(LogPosition position, long hash) {
    return position.file() < hash
        ? Long.MIN_VALUE
        : (position.offset() << 1 | position.item()) ^ Long.MIN_VALUE;
  }
}
