package io.walfeed.log;

import io.walfeed.io.BufferPool;
import io.walfeed.io.CheckedFile;
import io.walfeed.wal.EntryReader;
import io.walfeed.wal.EntrySummary;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.SegmentFile;
import io.walfeed.wal.SegmentFile.Place;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads WAL files, the host's or retained ones, with the agent's own reader and without a DataNode.
 * It changes nothing.
 */
public final class WalInspector {
  /** The host's buffer size is not known here. This allows for 24 times its default. */
  private static final int MAX_SEGMENT_BYTES = 256 << 20;

  /** What became of a file. */
  public enum State {
    SEALED,
    /** It has no footer yet: it is being written, or its DataNode ended while it was. */
    OPEN,
    /** It was sealed after its DataNode had ended. */
    REPAIRED,
    DAMAGED,
    MISSING
  }

  /**
   * One file's result.
   *
   * @param bytes the uncompressed length of its readable entries
   * @param problem null unless it is damaged or missing
   */
  public record Report(
      Path file, State state, long entries, long rows, long bytes, @Nullable String problem) {}

  /** Hears of each file's contents in order, and then of the file. */
  public interface Visitor {
    default void entry(Path file, EntrySummary entry) {}

    default void event(Path file, EventJournal.Record event) {}

    void file(Report report);
  }

  private final SegmentCache cache =
      new SegmentCache(0, MAX_SEGMENT_BYTES, new BufferPool(32 << 20));
  private final Visitor visitor;
  private long entries;
  private long rows;
  private long bytes;

  private WalInspector(Visitor visitor) {
    this.visitor = visitor;
  }

  /** Inspects a file, or every WAL file in and under a folder. Damage is reported, not thrown. */
  public static void inspect(Path fileOrFolder, Visitor visitor) throws IOException {
    WalInspector inspector = new WalInspector(visitor);
    if (!Files.readAttributes(fileOrFolder, BasicFileAttributes.class).isDirectory()) {
      inspector.file(fileOrFolder, mayBeOpen(fileOrFolder));
      return;
    }
    try (Stream<Path> all = Files.walk(fileOrFolder, FileVisitOption.FOLLOW_LINKS)) {
      for (Path folder : all.filter(Files::isDirectory).sorted().toList()) {
        inspector.folder(folder);
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private static boolean mayBeOpen(Path file) throws IOException {
    Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
    for (Pattern names : List.of(RetainedFiles.OURS, RetainedFiles.HOSTS)) {
      Matcher name = names.matcher(file.getFileName().toString());
      if (name.matches()) {
        return RetainedFiles.scan(folder, names).higherKey(Long.parseLong(name.group(1))) == null;
      }
    }
    return true;
  }

  private void folder(Path folder) throws IOException {
    // The host deletes its files in any order, so only a gap among retained ones is a fault.
    NavigableMap<Long, Path> hosts = RetainedFiles.scan(folder, RetainedFiles.HOSTS);
    for (Map.Entry<Long, Path> file : hosts.entrySet()) {
      file(file.getValue(), hosts.higherKey(file.getKey()) == null);
    }
    NavigableMap<Long, Path> ours = RetainedFiles.scan(folder, RetainedFiles.OURS);
    RetainedFiles retained = new RetainedFiles(folder);
    long expected = firstRetained(retained, ours.isEmpty() ? Long.MAX_VALUE : ours.firstKey());
    for (Map.Entry<Long, Path> file : ours.tailMap(expected).entrySet()) {
      if (file.getKey() > expected) {
        missing(retained.wal(expected), file.getKey() - expected - 1);
      }
      file(file.getValue(), ours.higherKey(file.getKey()) == null);
      expected = file.getKey() + 1;
    }
    if (expected != Long.MAX_VALUE && ours.ceilingKey(expected - 1) == null) {
      missing(retained.wal(expected), 0);
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.wal")) {
      Set<Path> renamed = new TreeSet<>();
      files.forEach(renamed::add);
      hosts.values().forEach(renamed::remove);
      ours.values().forEach(renamed::remove);
      renamed.removeIf(Files::isDirectory);
      for (Path file : renamed) {
        file(file, true);
      }
    }
  }

  private long firstRetained(RetainedFiles retained, long otherwise) {
    Path manifest = retained.manifest();
    Path name = retained.directory().toAbsolutePath().normalize().getFileName();
    if (name == null || RegionName.ofFolder(name.toString()) == null) {
      return otherwise;
    }
    try {
      return CheckedFile.read(manifest, Manifest.class).beginning().file();
    } catch (NoSuchFileException e) {
      missing(manifest, 0);
    } catch (IOException e) {
      String problem = manifest + " is damaged: " + e.getMessage();
      visitor.file(new Report(manifest, State.DAMAGED, 0, 0, 0, problem));
    }
    return otherwise;
  }

  private void missing(Path file, long following) {
    String more = following > 0 ? ", and so are the next " + following : "";
    visitor.file(new Report(file, State.MISSING, 0, 0, 0, file + " is missing" + more));
  }

  private void file(Path path, boolean mayBeOpen) throws IOException {
    entries = 0;
    rows = 0;
    bytes = 0;
    ArrayDeque<EventJournal.Record> events = new ArrayDeque<>();
    String problem = readSideFiles(path, events);
    State state;
    try {
      state = readEntries(path, mayBeOpen, events);
    } catch (WalException e) {
      state = Files.exists(path) ? State.DAMAGED : State.MISSING;
      problem = e.getMessage();
    }
    events.forEach(event -> visitor.event(path, event));
    if (problem != null && state != State.MISSING) {
      state = State.DAMAGED;
    }
    visitor.file(new Report(path, state, entries, rows, bytes, problem));
  }

  /** Returns what is wrong with the files beside a retained one, if anything. */
  private static @Nullable String readSideFiles(Path path, Collection<EventJournal.Record> events)
      throws IOException {
    Matcher name = RetainedFiles.OURS.matcher(path.getFileName().toString());
    if (!name.matches()) {
      return null;
    }
    long version = Long.parseLong(name.group(1));
    RetainedFiles files = new RetainedFiles(path.resolveSibling(""));
    try {
      EventJournal.read(
          files.events(version), eventCount(files, version), (event, end) -> events.add(event));
      new SegmentChecksums(files.checksums(version)).requireSound();
      new ArrivalIndex(files.arrivals(version)).last();
      return null;
    } catch (WalException e) {
      return e.getMessage();
    }
  }

  private static long eventCount(RetainedFiles files, long version) {
    try {
      return CheckedFile.read(files.manifest(), Manifest.class).eventCount(version);
    } catch (IOException reportedWithItsFolder) {
      return 0;
    }
  }

  private State readEntries(Path path, boolean mayBeOpen, ArrayDeque<EventJournal.Record> events)
      throws IOException {
    WalFile file = new WalFile(0, path);
    try (SegmentFile segments = cache.open(file);
        EntryReader reader = new EntryReader(file, cache)) {
      segments.requireMagic();
      boolean sealed = segments.sealedEnd() >= 0;
      WalTail tail = WalTail.startOf(1);
      if (!sealed) {
        Place end = segments.endOfWholeSegments();
        tail = new WalTail(0, end.offset(), end.physical(), 0);
      }
      for (WalEntry entry = new WalEntry(); reader.read(bytes, tail, entry); ) {
        while (!events.isEmpty() && events.element().position().offset() <= bytes) {
          visitor.event(path, events.remove());
        }
        EntrySummary summary = EntrySummary.of(entry);
        visitor.entry(path, summary);
        entries++;
        rows += summary.rows();
        bytes += entry.length();
      }
      if (sealed) {
        reader.requireEndAt(bytes);
        return segments.isRepaired() ? State.REPAIRED : State.SEALED;
      }
      // The host never seals a file that was still empty when it ended.
      boolean leftEmpty =
          segments.size() <= SegmentFile.FIRST_SEGMENT
              && RetainedFiles.HOSTS.matcher(path.getFileName().toString()).matches();
      if (!mayBeOpen && !leftEmpty) {
        segments.requireSealedEnd();
      }
      return State.OPEN;
    }
  }
}
