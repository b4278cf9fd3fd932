package io.walfeed.io;

import static io.walfeed.wal.Entries.assertFails;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import io.walfeed.common.StoredAs;
import io.walfeed.log.LiveRegion;
import io.walfeed.wal.Damage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class CheckedFileTest {
  private static final StoredPosition VALUE = new StoredPosition(Long.MAX_VALUE, 2, 3);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private Path file;

  private record Negative(@StoredAs("file") long file) {}

  @Before
  public void write() throws IOException {
    file = folder.getRoot().toPath().resolve("file");
    CheckedFile.replace(file, VALUE);
  }

  private StoredPosition read() throws IOException {
    return CheckedFile.read(file, StoredPosition.class);
  }

  @Test
  public void replacesTheFileWhateverACrashLeftBesideIt() throws IOException {
    Files.write(Path.of(file + CheckedFile.TEMPORARY_SUFFIX), new byte[999]);
    assertEquals(VALUE, read());
    CheckedFile.replace(file, new StoredPosition(0, 0, 0));
    assertEquals(new StoredPosition(0, 0, 0), read());
    assertArrayEquals(new String[] {"file"}, folder.getRoot().list());
  }

  @Test
  public void noticesEveryFlippedBitAndEveryOtherLength() throws IOException {
    byte[] good = Files.readAllBytes(file);
    for (int bit = 0; bit < 8 * good.length; bit++) {
      byte[] bad = good.clone();
      bad[bit / 8] ^= (byte) (1 << bit % 8);
      Files.write(file, bad);
      assertFails(this::read);
    }
    for (int size = 0; size < good.length; size++) {
      Files.write(file, Arrays.copyOf(good, size));
      assertFails(this::read);
    }
    Files.write(file, Arrays.copyOf(good, good.length + 1));
    assertFails(this::read, "bytes after");
    Damage.truncate(file, 1L << 32);
    assertFails(this::read, "too large");
  }

  @Test
  public void refusesAnIntactRecordOfTheWrongShape() throws IOException {
    CheckedFile.replace(file, new Negative(-1));
    assertFails(this::read, "not a position");
  }
}
