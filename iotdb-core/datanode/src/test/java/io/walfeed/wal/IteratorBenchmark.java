package io.walfeed.wal;

import static org.junit.Assert.assertEquals;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.wal.format.FileLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALByteBufReader;
import org.apache.tsfile.enums.TSDataType;

/**
 * Times ways to read one generated WAL. They take turns in a warmed JVM, and each pass must have
 * seen every byte. {@code scripts/bench} reads what is printed.
 */
final class IteratorBenchmark implements AutoCloseable {
  private static final int SAMPLES = 9;
  private static final long WARM_UP_NANOS = 3_000_000_000L;
  private static final long SAMPLE_NANOS = 100_000_000;

  /** Returns the bytes of the entries that it read. */
  private interface Pass {
    long run() throws IOException;
  }

  private final Path folder = Files.createTempDirectory(Path.of(""), "iterator-benchmark");
  private final FolderSource source = new FolderSource(folder);

  /** It keeps no block that is not in use, so every pass decompresses. */
  private final SegmentCache cache =
      new SegmentCache(0, LiveRegion.MAX_SEGMENT_BYTES, new BufferPool(64 << 20));

  private final Random random = new Random(1);
  private final List<Path> files = new ArrayList<>();
  private long bytes;
  private long storedBytes;

  private IteratorBenchmark() throws IOException {}

  static void reuse(int entries, int batchSize) throws IOException {
    try (IteratorBenchmark wal = new IteratorBenchmark()) {
      // The host's buffer holds about 10 MiB, so it writes a burst of this size as one segment.
      wal.addFile(entries, 1, 10 << 20);
      System.out.printf(
          Locale.ROOT,
          "reuseShape=%d one-row tablets of 10 doubles, %s, read in batches of %d%n",
          entries,
          wal.shape(10 << 20),
          batchSize);
      double[][] ms =
          wal.compare(
              () -> wal.reopening(entries, batchSize),
              () -> wal.keeping(batchSize, true),
              () -> wal.keeping(batchSize, false));
      print("reopen", ms[0]);
      print("refreshEachBatch", ms[1]);
      print("reuse", ms[2]);
      System.out.printf(
          Locale.ROOT,
          "reopenSpeedup=%.2fx%nrefreshSpeedup=%.2fx%n",
          median(ms[0]) / median(ms[2]),
          median(ms[1]) / median(ms[2]));
    }
  }

  static void alone() throws IOException {
    try (IteratorBenchmark wal = new IteratorBenchmark()) {
      for (int file = 0; file < 6; file++) {
        wal.addFile(350, 1000, 2 << 20);
      }
      System.out.println(
          "aloneShape=2100 tablets of 1,000 rows of 10 doubles, " + wal.shape(2 << 20));
      double[][] ms =
          wal.compare(
              () -> wal.keeping(Integer.MAX_VALUE, false),
              wal.readAndDecompress(),
              wal::hostReader);
      print("iterator", ms[0]);
      print("readAndDecompress", ms[1]);
      print("hostReader", ms[2]);
    }
  }

  private void addFile(int tablets, int rows, int segmentBytes) throws IOException {
    String[] names = IntStream.range(0, 10).mapToObj(i -> "s" + i).toArray(String[]::new);
    List<byte[]> entries = new ArrayList<>();
    for (long i = 0; i < tablets; i++) {
      long[] times = LongStream.range(i * rows, (i + 1) * rows).toArray();
      Object[] columns = new Object[names.length];
      Arrays.setAll(columns, c -> random.ints(rows, 0, 1000).mapToDouble(n -> n / 10.0).toArray());
      entries.add(
          WalFixture.tablet("root.db.d" + i % 20, times, names, TSDataType.DOUBLE, columns));
      bytes += entries.get((int) i).length;
    }
    Path file = source.seal(files.size(), entries, segmentBytes, true);
    files.add(file);
    storedBytes += Files.size(file);
  }

  private String shape(int segmentBytes) {
    return String.format(
        Locale.ROOT,
        "%.1f MB (%.1f MB stored) in %d file(s), in LZ4 segments of up to %d MiB",
        bytes / 1e6,
        storedBytes / 1e6,
        files.size(),
        segmentBytes >> 20);
  }

  private long reopening(int entries, int batchSize) throws IOException {
    long read = 0;
    for (int done = 0; done < entries; done += batchSize) {
      try (ProgressWALIterator iterator = new ProgressWALIterator(source, cache, 0, 0)) {
        take(iterator, done);
        read += take(iterator, batchSize);
      }
    }
    return read;
  }

  private long keeping(int batchSize, boolean refresh) throws IOException {
    long read = 0;
    try (ProgressWALIterator iterator = new ProgressWALIterator(source, cache, 0, 0)) {
      do {
        if (refresh) {
          iterator.refreshFiles();
        }
        read += take(iterator, batchSize);
      } while (iterator.hasNext());
    }
    return read;
  }

  private static long take(ProgressWALIterator iterator, int entries) throws IOException {
    long read = 0;
    for (int i = 0; i < entries && iterator.hasNext(); i++) {
      read += iterator.next().length();
    }
    return read;
  }

  /** The floor: no entry is looked at, and nothing is allocated. */
  private Pass readAndDecompress() {
    LZ4SafeDecompressor lz4 = LZ4Factory.fastestInstance().safeDecompressor();
    ByteBuffer header = ByteBuffer.allocate(9);
    byte[] stored = new byte[LiveRegion.MAX_SEGMENT_BYTES];
    byte[] plain = new byte[LiveRegion.MAX_SEGMENT_BYTES];
    return () -> {
      long read = 0;
      for (Path file : files) {
        try (FileChannel channel = FileChannel.open(file)) {
          for (long at = FileLayout.FIRST_SEGMENT; ; ) {
            channel.read(header.clear(), at);
            boolean compressed = header.get(0) != 0;
            int length = header.getInt(1);
            if (length == 1) {
              break;
            }
            at += compressed ? 9 : 5;
            at += channel.read(ByteBuffer.wrap(stored, 0, length), at);
            read += compressed ? lz4.decompress(stored, 0, length, plain, 0) : length;
          }
        }
      }
      return read;
    };
  }

  private long hostReader() throws IOException {
    long read = 0;
    for (Path file : files) {
      try (WALByteBufReader reader = new WALByteBufReader(file.toFile())) {
        while (reader.hasNext()) {
          read += reader.next().capacity();
        }
      }
    }
    return read;
  }

  /** Milliseconds for a pass: for each of them, its samples. */
  private double[][] compare(Pass... passes) throws IOException {
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; ) {
      for (Pass pass : passes) {
        sample(pass);
      }
    }
    double[][] ms = new double[passes.length][SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
      for (int i = 0; i < passes.length; i++) {
        ms[i][sample] = sample(passes[i]);
      }
    }
    return ms;
  }

  private double sample(Pass pass) throws IOException {
    long start = System.nanoTime();
    int runs = 0;
    do {
      assertEquals(bytes, pass.run());
      runs++;
    } while (System.nanoTime() - start < SAMPLE_NANOS);
    return (System.nanoTime() - start) / 1e6 / runs;
  }

  private static void print(String name, double[] ms) {
    String samples =
        Arrays.stream(ms)
            .mapToObj(value -> String.format(Locale.ROOT, "%.4f", value))
            .collect(Collectors.joining(","));
    System.out.printf(
        Locale.ROOT, "%s=%.4f ms (median), %sSamples=%s%n", name, median(ms), name, samples);
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  @Override
  public void close() throws IOException {
    MoreFiles.deleteRecursively(folder.toAbsolutePath(), RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
