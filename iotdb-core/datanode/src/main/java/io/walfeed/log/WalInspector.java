package io.walfeed.log;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.EntryReader;
import io.walfeed.wal.EntrySummary;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.SegmentFile;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import io.walfeed.wal.format.FileLayout;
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
 * Reads WAL files, IoTDB's or retained ones, with the agent's own reader and without a DataNode. It
 * changes nothing.
 */
public final class WalInspector {
  /** IoTDB's buffer size is not known here. This allows for 24 times its default. */
  private static final int MAX_SEGMENT_BYTES = 256 << 20;

  /** A file's condition. */
  public enum FileState {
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
  public record FileReport(
      Path file, FileState state, long entries, long rows, long bytes, @Nullable String problem) {}

  /** Is given each file's entries and events in order, and then the file's report. */
  public interface Visitor {
    default void entry(Path file, EntrySummary entry) {}

    default void event(Path file, long offset, long arrivalMs, StoredEvent event) {}

    void file(FileReport report);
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
      inspector.inspectFile(fileOrFolder, mayBeOpen(fileOrFolder));
      return;
    }
    try (Stream<Path> all = Files.walk(fileOrFolder, FileVisitOption.FOLLOW_LINKS)) {
      for (Path folder : all.filter(Files::isDirectory).sorted().toList()) {
        inspector.inspectFolder(folder);
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private static boolean mayBeOpen(Path file) throws IOException {
    Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
    for (Pattern names : List.of(RetainedFiles.RETAINED_NAME, RetainedFiles.HOST_NAME)) {
      Matcher name = names.matcher(file.getFileName().toString());
      if (name.matches()) {
        return RetainedFiles.scan(folder, names).higherKey(Long.parseLong(name.group(1))) == null;
      }
    }
    return true;
  }

  private void inspectFolder(Path folder) throws IOException {
    // IoTDB deletes its files in any order, so a gap is a fault only among retained files.
    NavigableMap<Long, Path> hostFiles = RetainedFiles.scan(folder, RetainedFiles.HOST_NAME);
    for (Map.Entry<Long, Path> file : hostFiles.entrySet()) {
      inspectFile(file.getValue(), hostFiles.higherKey(file.getKey()) == null);
    }
    NavigableMap<Long, Path> links = RetainedFiles.scan(folder, RetainedFiles.RETAINED_NAME);
    RetainedFiles retained = new RetainedFiles(folder);
    long expected = firstRetained(retained, links.isEmpty() ? Long.MAX_VALUE : links.firstKey());
    for (Map.Entry<Long, Path> file : links.tailMap(expected).entrySet()) {
      if (file.getKey() > expected) {
        reportMissing(retained.wal(expected), file.getKey() - expected - 1);
      }
      inspectFile(file.getValue(), links.higherKey(file.getKey()) == null);
      expected = file.getKey() + 1;
    }
    if (expected != Long.MAX_VALUE && links.ceilingKey(expected - 1) == null) {
      reportMissing(retained.wal(expected), 0);
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.wal")) {
      Set<Path> renamed = new TreeSet<>();
      files.forEach(renamed::add);
      hostFiles.values().forEach(renamed::remove);
      links.values().forEach(renamed::remove);
      renamed.removeIf(Files::isDirectory);
      for (Path file : renamed) {
        inspectFile(file, true);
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
      return Manifest.read(manifest).beginning().file();
    } catch (NoSuchFileException e) {
      reportMissing(manifest, 0);
    } catch (IOException e) {
      String problem = manifest + " is damaged: " + e.getMessage();
      visitor.file(new FileReport(manifest, FileState.DAMAGED, 0, 0, 0, problem));
    }
    return otherwise;
  }

  private void reportMissing(Path file, long following) {
    String more = following > 0 ? ", and so are the next " + following : "";
    visitor.file(new FileReport(file, FileState.MISSING, 0, 0, 0, file + " is missing" + more));
  }

  private void inspectFile(Path path, boolean mayBeOpen) throws IOException {
    entries = 0;
    rows = 0;
    bytes = 0;
    ArrayDeque<EventJournal.JournaledEvent> events = new ArrayDeque<>();
    String problem = readSideFiles(path, events);
    FileState state;
    try {
      state = readEntries(path, mayBeOpen, events);
    } catch (WalException e) {
      state = Files.exists(path) ? FileState.DAMAGED : FileState.MISSING;
      problem = e.getMessage();
    }
    events.forEach(event -> visit(path, event));
    if (problem != null && state != FileState.MISSING) {
      state = FileState.DAMAGED;
    }
    visitor.file(new FileReport(path, state, entries, rows, bytes, problem));
  }

  private void visit(Path path, EventJournal.JournaledEvent one) {
    visitor.event(path, one.position().offset(), one.arrivalMs(), StoredEvent.of(one.event()));
  }

  /** Returns what is wrong with the files beside a retained one, if anything. */
  private static @Nullable String readSideFiles(
      Path path, Collection<EventJournal.JournaledEvent> events) throws IOException {
    Matcher name = RetainedFiles.RETAINED_NAME.matcher(path.getFileName().toString());
    if (!name.matches()) {
      return null;
    }
    long version = Long.parseLong(name.group(1));
    RetainedFiles files = new RetainedFiles(path.resolveSibling(""));
    try {
      new EventFile(files.events(version))
          .readAll(eventCount(files, version), (event, end) -> events.add(event));
      new SegmentChecksums(files.checksums(version)).requireIntact();
      new ArrivalIndex(files.arrivals(version)).last();
      return null;
    } catch (WalException e) {
      return e.getMessage();
    }
  }

  private static long eventCount(RetainedFiles files, long version) {
    try {
      return Manifest.read(files.manifest()).eventCount(version);
    } catch (IOException reportedWithItsFolder) {
      return 0;
    }
  }

  private FileState readEntries(
      Path path, boolean mayBeOpen, ArrayDeque<EventJournal.JournaledEvent> events)
      throws IOException {
    WalFile file = new WalFile(0, path);
    try (SegmentFile segments = cache.open(file);
        EntryReader reader = new EntryReader(file, cache)) {
      segments.requireMagic();
      boolean sealed = segments.sealedEnd() >= 0;
      // A tail in a later file makes the reader take the end from the footer.
      WalTail tail = sealed ? WalTail.startOf(1) : segments.endOfWholeSegments();
      for (WalEntry entry = new WalEntry(); reader.read(bytes, tail, entry); ) {
        while (!events.isEmpty() && events.element().position().offset() <= bytes) {
          visit(path, events.remove());
        }
        EntrySummary summary = EntrySummary.of(entry);
        visitor.entry(path, summary);
        entries++;
        rows += summary.rows();
        bytes += entry.length();
      }
      if (sealed) {
        reader.requireEndAt(bytes);
        return segments.isRepaired() ? FileState.REPAIRED : FileState.SEALED;
      }
      // IoTDB never seals a file that was still empty when the DataNode ended.
      boolean leftEmpty =
          segments.size() <= FileLayout.FIRST_SEGMENT
              && RetainedFiles.HOST_NAME.matcher(path.getFileName().toString()).matches();
      if (!mayBeOpen && !leftEmpty) {
        segments.requireSealedEnd();
      }
      return FileState.OPEN;
    }
  }
}
