package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/**
 * Reads a database's retained WAL and decompresses it, on one thread, and looks at none of it. No
 * reader of the WAL can do less. It shares no code with the agent.
 */
final class PlainFileReader {
  private static final int FIRST_SEGMENT = "V2-WAL".length();
  private static final int PLAIN_HEADER = 5;
  private static final int LZ4_HEADER = 9;
  private static final int LARGEST_SEGMENT = 64 << 20;
  private static final LZ4SafeDecompressor LZ4 = LZ4Factory.fastestInstance().safeDecompressor();

  private final List<Path> files;
  private final long points;
  private final ByteBuffer stored = ByteBuffer.allocateDirect(LARGEST_SEGMENT);
  private final ByteBuffer plain = ByteBuffer.allocateDirect(LARGEST_SEGMENT);

  PlainFileReader(DataNode node, Workload workload) throws IOException {
    points = workload.written().points();
    String folder = workload.database() + "-";
    try (Stream<Path> all = Files.walk(node.walDir().resolveSibling("walfeed"))) {
      files =
          all.filter(file -> file.toString().endsWith(".wal"))
              .filter(file -> String.valueOf(file.getParent()).contains(folder))
              .toList();
    }
  }

  /** Reads all the files that often. The CPU time is this thread's. */
  Pass measure(int times) throws IOException {
    long cpu = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    long start = System.nanoTime();
    long bytes = 0;
    for (int i = 0; i < times; i++) {
      for (Path file : files) {
        bytes += read(file);
      }
    }
    if (bytes < times * points * Double.BYTES) {
      throw new IllegalStateException("Wrong data: " + bytes + " bytes cannot hold the points");
    }
    return new Pass(
        times * points,
        (System.nanoTime() - start) / 1e9,
        (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - cpu) / 1e9);
  }

  private long read(Path file) throws IOException {
    long bytes = 0;
    try (FileChannel in = FileChannel.open(file)) {
      ByteBuffer header = ByteBuffer.allocate(LZ4_HEADER);
      for (long at = FIRST_SEGMENT; in.read(header.clear(), at) == LZ4_HEADER; ) {
        boolean compressed = header.get(0) != 0;
        int storedLength = header.getInt(1);
        if (storedLength == 1) {
          // The mark before the footer.
          break;
        }
        at += compressed ? LZ4_HEADER : PLAIN_HEADER;
        at += in.read(stored.clear().limit(storedLength), at);
        bytes +=
            compressed
                ? LZ4.decompress(stored, 0, storedLength, plain, 0, header.getInt(PLAIN_HEADER))
                : storedLength;
      }
    }
    return bytes;
  }
}
