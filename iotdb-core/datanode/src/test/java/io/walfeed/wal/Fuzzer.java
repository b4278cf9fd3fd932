package io.walfeed.wal;

import static org.junit.Assert.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;

/**
 * Feeds a parser damaged copies of good input. It may accept one or refuse it, but not fail in
 * another way, nor allocate by a length that it has not checked. {@code -Dwalfeed.fuzz.scale=N}
 * makes every run N times as long.
 */
public final class Fuzzer {
  /** Far above a loaded machine's time: it is there to turn a hang into a failure. */
  public static final long TIMEOUT_MS = 600_000;

  private static final int SCALE = Integer.getInteger("walfeed.fuzz.scale", 1);
  private static final int[] LENGTHS = {
    0, 1, -1, -2, 255, 1 << 16, 1 << 24, 1 << 27, 1 << 30, Integer.MAX_VALUE, Integer.MIN_VALUE
  };

  /** The code under test. */
  public interface Parser {
    void parse(byte[] input) throws Exception;
  }

  private Fuzzer() {}

  public static void run(
      List<byte[]> samples,
      int rounds,
      long maxAllocation,
      Class<? extends Exception> refusal,
      Parser parser)
      throws Exception {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    for (byte[] sample : samples) {
      parser.parse(sample);
    }
    Random random = new Random(rounds);
    int refused = 0;
    for (int round = 0; round < rounds * SCALE; round++) {
      byte[] input = samples.get(random.nextInt(samples.size()));
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        input = mutate(input, random);
      }
      long before = threads.getCurrentThreadAllocatedBytes();
      try {
        parser.parse(input);
      } catch (Exception | AssertionError | StackOverflowError e) {
        if (!refusal.isInstance(e)) {
          throw new AssertionError(describe(round, input), e);
        }
        refused++;
      }
      long allocated = threads.getCurrentThreadAllocatedBytes() - before;
      if (allocated > maxAllocation) {
        throw new AssertionError("allocated " + allocated + " bytes in " + describe(round, input));
      }
    }
    assertTrue("only " + refused + " inputs were refused", refused > rounds * SCALE / 20);
  }

  private static String describe(int round, byte[] input) {
    return "round "
        + round
        + ": "
        + HexFormat.of().formatHex(input, 0, Math.min(400, input.length));
  }

  private static byte[] mutate(byte[] input, Random random) {
    if (input.length < Integer.BYTES) {
      return input;
    }
    byte[] copy = input.clone();
    // Lengths and types crowd at the two ends.
    int room = copy.length - Integer.BYTES + 1;
    int depth = random.nextInt(random.nextBoolean() ? room : Math.min(room, 100));
    int at = random.nextInt(3) == 0 ? room - 1 - depth : depth;
    ByteBuffer view = ByteBuffer.wrap(copy);
    switch (random.nextInt(7)) {
      case 0 -> copy[at + random.nextInt(4)] ^= (byte) (1 << random.nextInt(8));
      case 1 -> copy[at + random.nextInt(4)] = (byte) (random.nextInt(16) - 3);
      case 2 -> view.putInt(at, LENGTHS[random.nextInt(LENGTHS.length)]);
      case 3 -> view.putInt(at, view.getInt(at) + random.nextInt(17) - 8);
      case 4 -> System.arraycopy(input, at + 1, copy, at, copy.length - at - 1);
      case 5 -> Arrays.fill(copy, at, at + random.nextInt(copy.length - at), (byte) 0);
      default -> copy = Arrays.copyOf(copy, at);
    }
    return copy;
  }
}
