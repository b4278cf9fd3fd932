package io.walfeed.log;

import io.walfeed.io.BufferPool;
import io.walfeed.io.Clocks;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.WalFixture;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.rules.TemporaryFolder;

/**
 * Plays the host for one region: the host's own writer makes the files, and a real {@link
 * RegionLogs}, {@link RegionTap} and {@link RegionLog} are told what the agent's hooks would tell
 * them.
 *
 * <p>As on a DataNode, nothing is kept until {@link RegionLog#retain}, and nothing is pending
 * unless the log is {@linkplain RegionLog#followUntil followed}. A restart replaces every object
 * that the getters return.
 */
public final class LiveRegion implements AutoCloseable {
  public static final String DATABASE = "root.db";
  public static final int REGION = 1;
  public static final int MAX_SEGMENT_BYTES = 11 << 20;

  /** Stands for the broker, if the region is to belong to one. */
  public interface Agent {
    RegionTap opened(
        String database, int region, long version, long lastIndex, Path file, Runnable wake);

    void deleted(int region);
  }

  private final @Nullable Agent agent;
  private final int id;
  private final Path walRoot;
  private final Path retentionRoot;
  private final InstantSource clock;
  private final String database;
  private final long cacheBytes;
  private final long pendingBytes;
  private final List<byte[]> buffered = new ArrayList<>();
  private SharedLogResources context;
  private RegionLogs regions;
  private RegionTap tap;
  private WalFixture.Writer writer;
  private long version;

  /** The search index after which the host goes on when it next starts. */
  public long recoveredIndex;

  public LiveRegion(Path folder, InstantSource clock) throws IOException {
    this(folder, clock, DATABASE, 8 << 20, 1 << 20);
  }

  public LiveRegion(
      Path folder, InstantSource clock, String database, long cacheBytes, long pendingBytes)
      throws IOException {
    this(folder, clock, database, cacheBytes, pendingBytes, REGION, null);
  }

  /** A region of a broker, which has the {@link RegionLogs} and the caches. */
  public LiveRegion(Path folder, String database, int id, Agent agent) throws IOException {
    this(folder, InstantSource.system(), database, 0, 0, id, agent);
  }

  private LiveRegion(
      Path folder,
      InstantSource clock,
      String database,
      long cacheBytes,
      long pendingBytes,
      int id,
      @Nullable Agent agent)
      throws IOException {
    this.id = id;
    this.agent = agent;
    this.walRoot = folder.toAbsolutePath().resolve("wal");
    this.retentionRoot = folder.toAbsolutePath().resolve("walfeed");
    this.clock = clock;
    this.database = database;
    this.cacheBytes = cacheBytes;
    this.pendingBytes = pendingBytes;
    Files.createDirectories(hostFile(0).getParent());
    start();
  }

  /** A rule whose folder is in memory where the system has that, which makes every fsync free. */
  public static TemporaryFolder quickFolder() {
    File memory = new File("/dev/shm");
    return new TemporaryFolder(
        memory.canWrite() && memory.getUsableSpace() > 48 << 20 ? memory : null);
  }

  public RegionLogs regions() {
    return regions;
  }

  public RegionTap tap() {
    return tap;
  }

  public RegionLog log() {
    return tap.log();
  }

  public SegmentCache cache() {
    return context.cache();
  }

  public SharedLogResources context() {
    return context;
  }

  public PendingWindow.NodeLimit allowance() {
    return context.pendingLimit();
  }

  public Path hostFile(long fileVersion) {
    return walRoot.resolve(database + "-" + id).resolve("_" + fileVersion + "-0-1.wal");
  }

  public LiveRegion retain() throws IOException {
    log().retain(clock.millis());
    return this;
  }

  /** Leaves entries in the host's buffer until the next write, roll or barrier. */
  public void accept(byte[]... entries) {
    accept(WriteOrigin.UNINDEXED, entries);
  }

  public synchronized void accept(WriteOrigin origin, byte[]... entries) {
    for (byte[] entry : entries) {
      tap.entryAccepted(origin);
      buffered.add(entry);
    }
  }

  /** Writes what is buffered and these entries as one batch, and says where that starts. */
  public LogPosition write(byte[]... entries) throws IOException {
    return batch(Integer.MAX_VALUE, true, entries);
  }

  /** As {@link #write}, but only the file gets the batch: it is dropped from the pending path. */
  public LogPosition writeWithoutPending(byte[]... entries) throws IOException {
    return batch(Integer.MAX_VALUE, false, entries);
  }

  /** A batch that overflows the host's buffer, so that entries span segments. */
  public LogPosition writeInSegmentsOf(int segmentBytes, byte[]... entries) throws IOException {
    return batch(segmentBytes, false, entries);
  }

  /** Writes only the head of an entry, as when the process is about to die. */
  public synchronized void tear(byte[] entry, int bytes) throws IOException {
    writer.add(List.of(entry)).flush(bytes);
  }

  public synchronized void roll() throws IOException {
    write();
    writer.seal();
    version++;
    openWriter();
    log().rolled(version, hostFile(version));
  }

  /** Records an event after every entry so far. */
  public void record(Event event) {
    tap.record(List.of(event));
  }

  /** The host deletes all but its live file. */
  public synchronized void deleteOutdatedFiles() throws IOException {
    for (long outdated = 0; outdated < version; outdated++) {
      Files.deleteIfExists(hostFile(outdated));
    }
  }

  /** As after kill -9: what is buffered is lost, and the live file has no footer. */
  public synchronized void crashAndRestart() throws IOException {
    crash();
    restart();
  }

  public synchronized void crash() throws IOException {
    buffered.clear();
    writer.close();
  }

  public synchronized void stop() throws IOException {
    write();
    writer.seal();
    tap.closed();
  }

  /** After {@link #crash} or {@link #stop}: recovers, and opens the next file. */
  public synchronized void restart() throws IOException {
    version++;
    start();
  }

  /** After {@link #crash} or {@link #stop}: a run of the host that the agent does not see. */
  public synchronized void runWithoutAgent(byte[]... entries) throws IOException {
    WalFixture.write(hostFile(++version), List.of(entries), Integer.MAX_VALUE, true, true);
  }

  /** The host closes the region's WAL and deletes its files. */
  public synchronized void drop() throws IOException {
    stop();
    deleteOutdatedFiles();
    Files.delete(hostFile(version));
    if (agent == null) {
      regions.deleted(id);
    } else {
      agent.deleted(id);
    }
  }

  @Override
  public synchronized void close() throws IOException {
    writer.close();
  }

  private void start() throws IOException {
    if (writer != null) {
      close();
    }
    if (agent != null) {
      openWriter();
      tap =
          agent.opened(
              database, id, version, recoveredIndex, hostFile(version), this::flushForBarrier);
      return;
    }
    context =
        new SharedLogResources(
            new SegmentCache(cacheBytes, MAX_SEGMENT_BYTES, new BufferPool(cacheBytes / 2)),
            new PendingWindow.NodeLimit(pendingBytes),
            new Clocks(clock, clock),
            20,
            false,
            Runnable::run);
    regions = new RegionLogs(Map.of(walRoot, retentionRoot), context);
    regions.recover();
    openWriter();
    tap =
        regions.opened(
            database,
            id,
            version,
            recoveredIndex,
            hostFile(version),
            () -> false,
            this::flushForBarrier);
  }

  private void openWriter() throws IOException {
    writer = new WalFixture.Writer(hostFile(version), true);
    writer.onSegment((segment, offset) -> log().segmentWritten(offset, segment));
  }

  private void flushForBarrier() {
    try {
      write();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private synchronized LogPosition batch(int segmentBytes, boolean offer, byte[]... entries)
      throws IOException {
    accept(entries);
    LogPosition start = log().tail().position();
    if (!buffered.isEmpty()) {
      writer.add(buffered).flushInSegmentsOf(segmentBytes);
      tap.batchWritten(
          buffered.stream().map(entry -> entry.length).toList(),
          offer ? ByteBuffer.wrap(WalFixture.concat(buffered)) : null,
          writer.logicalLength(),
          writer.physicalLength());
      buffered.clear();
    }
    return start;
  }
}
