package io.walfeed.wal;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.transcode.Batches;
import io.walfeed.wal.format.EntryGrammar;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Reads WAL files that other releases of IoTDB wrote. {@code WalSamplesIT} has the statements, and
 * makes the files anew. Each folder has a snapshot of a memtable with several lists for a series.
 */
@RunWith(Parameterized.class)
public class HostSamplesTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  @Parameterized.Parameter public String sample;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> samples() {
    return List.of("1.3/tree", "2.0.5/tree", "2.0.5/table", "2.0.10/tree", "2.0.10/table");
  }

  private List<Path> files() throws IOException, URISyntaxException {
    try (Stream<Path> files =
        Files.list(Path.of(getClass().getResource("/wal/" + sample).toURI()))) {
      return files.sorted().toList();
    }
  }

  private List<byte[]> entries() throws IOException, URISyntaxException {
    FolderSource source = new FolderSource(folder.getRoot().toPath());
    List<Path> files = files();
    for (Path file : files) {
      Files.copy(file, folder.getRoot().toPath().resolve(file.getFileName()));
    }
    source.sealed(files.size() - 1);
    SegmentCache cache = new SegmentCache(0, LiveRegion.MAX_SEGMENT_BYTES, new BufferPool(0));
    try (ProgressWALIterator iterator = new ProgressWALIterator(source, cache, 0, 0)) {
      return Entries.drain(iterator);
    }
  }

  /** As the host listed them in the file's footer. A file that it closed empty has none. */
  private static List<Integer> entrySizes(Path file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
    int magic = "V2-WAL".length();
    if (bytes.limit() == magic) {
      return List.of();
    }
    int footerEnd = bytes.limit() - magic - Integer.BYTES;
    bytes.position(footerEnd - bytes.getInt(footerEnd) + Long.BYTES);
    return Stream.generate(bytes::getInt).limit(bytes.getInt()).toList();
  }

  @Test
  public void entriesEndWhereTheHostSaysTheyDo() throws Exception {
    List<Integer> sizes = new ArrayList<>();
    for (Path file : files()) {
      sizes.addAll(entrySizes(file));
    }

    List<byte[]> entries = entries();

    assertEquals(sizes, entries.stream().map(entry -> entry.length).toList());
    byte snapshot = sample.startsWith("1.3") ? (byte) 3 : 10;
    assertTrue(entries.stream().anyMatch(entry -> entry[0] == snapshot && entry[9] == -1));
  }

  @Test
  public void anEntryThatIsCutShortAsksForMoreAndNoMoreThanItHas() throws Exception {
    for (byte[] entry : entries()) {
      for (int limit = 0; limit < entry.length; limit++) {
        int bound = -EntryGrammar.length(Arrays.copyOf(entry, limit), 0, limit);
        assertTrue(
            "type " + entry[0] + " cut at " + limit + ": " + bound,
            bound > limit && bound <= entry.length);
      }
    }
  }

  @Test
  public void theRowsAreThoseThatWereWritten() throws Exception {
    boolean table = sample.endsWith("table");
    List<String> expected = new ArrayList<>();
    for (int time = 0; time < 8; time++) {
      // The later releases do not log the table's attribute.
      expected.add(
          (table ? "rooms %d k=k" : "root.plant.plain %d")
              .concat(" n=%1$d s=v%1$d")
              .formatted(time));
      if (!table && time < 6) {
        expected.add("root.plant.aligned %d n=%1$d s=v%1$d".formatted(time));
      }
    }

    List<String> rows = Batches.rowsOf(entries(), table);

    assertEquals(expected, rows.stream().filter(row -> !row.contains("filler")).toList());
  }
}
