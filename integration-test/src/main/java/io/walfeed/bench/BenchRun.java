package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** What the rows of one invocation have in common: its options, a sandbox, and costly fixtures. */
public final class BenchRun implements AutoCloseable {
  record Profiles(Profile dataNode, Profile consumer) {}

  @FunctionalInterface
  interface SandboxWork {
    void run(Sandbox sandbox) throws Exception;
  }

  private static final String HEAP = "4g";

  private final int runs;
  private final boolean quick;
  private final boolean stockTopics;
  private final Map<String, String> settings;
  private final List<String> jvmFlags;
  private final Map<String, Object> fixtures = new HashMap<>();
  private @Nullable Sandbox sandbox;
  private @Nullable Profiles profile;
  private Path rowFolder = Path.of("");
  private int names;

  BenchRun(
      int runs,
      boolean quick,
      Map<String, String> settings,
      List<String> jvmFlags,
      boolean stockTopics) {
    this.stockTopics = stockTopics;
    this.jvmFlags = jvmFlags;
    this.runs = runs;
    this.quick = quick;
    this.settings = settings;
  }

  /** How often to measure each side. */
  public int runs() {
    return runs;
  }

  /** The first number, or the second under --quick. */
  public int size(int full, int small) {
    return quick ? small : full;
  }

  /** A name for a topic, group or database that no other row has. */
  public String uniqueName(String stem) {
    return stem + ++names;
  }

  /** The single DataNode that rows share. Do not close it, and leave nothing busy on it. */
  public DataNode dataNode() {
    if (sandbox == null) {
      Sandbox.Builder builder = withSettledHeap(newSandbox(Map.of()), HEAP);
      sandbox = (stockTopics ? builder.stockTopics() : builder).start();
    }
    return sandbox.dataNode();
  }

  /** Whether the shared DataNode serves IoTDB's own topics. If not, the report says so. */
  boolean hasStockTopics(Report report) {
    boolean has = IotdbInstallation.chosen().stockTopics() != IotdbInstallation.StockTopics.NEVER;
    if (!has) {
      report.note(
          "This IoTDB withholds its own topics, so there is no stock figure to compare with.");
    }
    return has;
  }

  /** For a row that needs a sandbox of its own, and closes it. --set overrides its settings. */
  public Sandbox.Builder newSandbox(Map<String, String> rowSettings) {
    Sandbox.Builder builder = Sandbox.temporary().heap(HEAP);
    // A compiler thread that ended would take the record of its CPU time with it.
    builder.jvmFlag("-XX:-UseDynamicNumberOfCompilerThreads");
    rowSettings.forEach(builder::set);
    settings.forEach(builder::set);
    jvmFlags.forEach(builder::jvmFlag);
    return builder;
  }

  /** Otherwise the run during which the heap grows pays for the first touch of each page. */
  static Sandbox.Builder withSettledHeap(Sandbox.Builder builder, String heap) {
    return builder.heap(heap).jvmFlag("-Xms" + heap).jvmFlag("-XX:+AlwaysPreTouch");
  }

  /** Starts a sandbox for some work, and keeps its logs if that fails. */
  void in(Sandbox.Builder builder, SandboxWork work) throws Exception {
    try (Sandbox own = builder.start()) {
      try {
        work.run(own);
      } catch (Exception e) {
        saveLogs(own);
        throw e;
      }
    }
  }

  /**
   * Makes a fixture when it is first asked for. It lasts as long as the shared DataNode, and is
   * closed with it if it is AutoCloseable.
   */
  public <T> T shared(String name, Class<T> type, Callable<T> factory) throws Exception {
    if (!fixtures.containsKey(name)) {
      fixtures.put(name, factory.call());
    }
    return type.cast(fixtures.get(name));
  }

  /**
   * Runs each side once to warm it up, then measures them in turn, so that a drift of the machine
   * falls on all alike. Each round starts with another side.
   *
   * @return each side's results, in the order of the sides
   */
  public <T> List<List<T>> alternate(List<Callable<T>> sides) throws Exception {
    return alternate(Duration.ZERO, sides);
  }

  /** The same for sides so short that one run leaves the compiler at work. */
  <T> List<List<T>> alternate(Duration warmUp, List<Callable<T>> sides) throws Exception {
    List<List<T>> results = new ArrayList<>();
    for (Callable<T> side : sides) {
      long warm = System.nanoTime() + (quick ? 0 : warmUp.toNanos());
      do {
        unprofiled(side);
      } while (System.nanoTime() < warm);
      results.add(new ArrayList<>());
    }
    for (int round = 0; round < runs; round++) {
      for (int turn = 0; turn < sides.size(); turn++) {
        int side = (round + turn) % sides.size();
        results.get(side).add(sides.get(side).call());
      }
    }
    return results;
  }

  /** Marks our side's measured part, which --profile records. Start the clock inside it. */
  public <T> T profiled(DataNode node, Callable<T> work) throws Exception {
    Profiles into = profile;
    if (into == null) {
      return work.call();
    }
    try (AutoCloseable server = into.dataNode.record(new Jvm(node.pid()));
        AutoCloseable client = into.consumer.record(Jvm.current());
        AutoCloseable serverThreads = into.dataNode.timeThreads(new Jvm(node.pid()));
        AutoCloseable clientThreads = into.consumer.timeThreads(Jvm.current())) {
      return work.call();
    }
  }

  /** For a baseline that runs through the code of a measured side. */
  <T> T unprofiled(Callable<T> work) throws Exception {
    Profiles suspended = profile;
    profile = null;
    try {
      return work.call();
    } finally {
      profile = suspended;
    }
  }

  /** A place for evidence that is too long for the report. */
  Path file(String name) throws IOException {
    return Files.createDirectories(rowFolder).resolve(name);
  }

  void begin(Path folder, @Nullable Profiles profiles) {
    rowFolder = folder;
    profile = profiles;
  }

  /** Discards the shared DataNode, which a failed row may have left in any state. */
  void abandon() {
    if (sandbox != null) {
      saveLogs(sandbox);
      // First, since a fixture could wait for ever on a DataNode that hangs.
      sandbox.dataNode().kill();
    }
    close();
  }

  private void saveLogs(Sandbox failed) {
    for (DataNode node : failed.dataNodes()) {
      try {
        Path copy = file(node.name() + "-" + node.port() + ".log");
        Files.writeString(copy, node.log());
        System.out.println("A DataNode's log: " + copy);
      } catch (IOException e) {
        System.err.println("Cannot save the log of " + node.name() + ": " + e);
      }
    }
  }

  @Override
  public void close() {
    for (Object fixture : fixtures.values()) {
      try {
        if (fixture instanceof AutoCloseable closeable) {
          closeable.close();
        }
      } catch (Exception e) {
        System.err.println("Cannot close a fixture: " + e);
      }
    }
    fixtures.clear();
    if (sandbox != null) {
      sandbox.close();
      sandbox = null;
    }
  }
}
