package io.walfeed.bench;

import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.SandboxException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command behind scripts/bench. */
@Command(
    name = "scripts/bench",
    description =
        "Measures Walfeed on real processes, each row beside its baseline. Exits with 1 if a row"
            + " fails or reads wrong data; a missed target is only reported.")
public final class Bench implements Callable<Integer> {
  private static final int DEFAULT_RUNS = 3;
  private static final Duration ROW_LIMIT = Duration.ofMinutes(15);

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Parameters(paramLabel = "ROW", description = "The rows to run. Default: all.")
  private List<String> names = new ArrayList<>();

  @Option(names = "--list", description = "List the rows.")
  private boolean list;

  @Option(names = "--runs", paramLabel = "N", description = "Measured runs a side. Default: 3.")
  private @Nullable Integer runs;

  @Option(names = "--quick", description = "Little data and one run: tries a row, no more.")
  private boolean quick;

  @Option(
      names = "--iotdb-home",
      paramLabel = "HOME",
      description = "Measure on the unpacked distribution in HOME, with its own consumers.")
  private @Nullable Path iotdbHome;

  @Option(
      names = "--release",
      paramLabel = "NAME",
      description = "What the manual calls the IoTDB in --iotdb-home. For --write-docs.")
  private @Nullable String release;

  @Option(
      names = "--peer-home",
      paramLabel = "HOME",
      description = "Add the row 'peer': the consensus mode of the unpacked distribution in HOME.")
  private @Nullable Path peerHome;

  @Option(names = "--set", paramLabel = "key=value", description = "A setting of every sandbox.")
  private Map<String, String> settings = new LinkedHashMap<>();

  @Option(
      names = "-D",
      paramLabel = "key=value",
      description = "A system property of every DataNode and of the consumer.")
  private Map<String, String> properties = new LinkedHashMap<>();

  @Option(names = "--jvm-flag", paramLabel = "FLAG", description = "A flag of every DataNode.")
  private List<String> jvmFlags = new ArrayList<>();

  @Option(names = "--profile", description = "Profile DataNode and consumer on Walfeed's side.")
  private boolean profile;

  @Option(names = "--write-docs", description = "Put these rows' figures in the manual.")
  private boolean writeDocs;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  private boolean help;

  private Bench() {}

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Bench()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    List<BenchRow> rows = chosenRows();
    if (list) {
      rows.forEach(row -> System.out.printf("%-18s %s%n", row.name(), row.title()));
      return 0;
    }
    if (runs != null && runs < 1) {
      throw new ParameterException(spec.commandLine(), "--runs must be at least 1");
    }
    if (writeDocs && (quick || profile)) {
      throw new ParameterException(
          spec.commandLine(), "--quick and --profile distort the figures; not with --write-docs");
    }
    if (writeDocs && !names.isEmpty() && !pages().isFrom(Machine.describe())) {
      throw new ParameterException(
          spec.commandLine(),
          "the manual's figures are from another machine; --write-docs here needs all rows");
    }
    properties.forEach(System::setProperty);
    IotdbInstallation host = chooseHost();
    System.out.println(
        Machine.describe() + host.home().map(home -> "; IoTDB in " + home).orElse(""));
    List<String> failed = new ArrayList<>();
    boolean stockTopics =
        rows.stream().anyMatch(row -> row.needs().contains(BenchRow.Need.STOCK_TOPICS));
    int runCount = runs != null ? runs : quick ? 1 : DEFAULT_RUNS;
    try (BenchRun run = new BenchRun(runCount, quick, settings, dataNodeFlags(), stockTopics)) {
      for (BenchRow row : rows) {
        System.out.printf("%n## %s: %s%n", row.name(), row.title());
        Optional<String> obstacle = row.obstacle(host);
        if (obstacle.isPresent()) {
          System.out.println("Skipped: " + obstacle.get() + ".");
        } else if (!measure(row, run)) {
          failed.add(row.name());
        }
      }
    }
    if (!failed.isEmpty()) {
      System.err.println("\nFailed: " + String.join(" ", failed));
    }
    return failed.isEmpty() ? 0 : 1;
  }

  private IotdbInstallation chooseHost() {
    if (iotdbHome != null) {
      System.setProperty(IotdbInstallation.HOME_PROPERTY, iotdbHome.toAbsolutePath().toString());
    }
    IotdbInstallation host;
    try {
      host = IotdbInstallation.chosen();
    } catch (SandboxException e) {
      throw new ParameterException(spec.commandLine(), e.getMessage());
    }
    if (writeDocs && host.home().isPresent() != (release != null)) {
      throw new ParameterException(
          spec.commandLine(),
          "with --write-docs, give both --iotdb-home and --release, or neither");
    }
    if (release != null && !release.matches("[\\w.-]+")) {
      throw new ParameterException(spec.commandLine(), "--release takes a version, such as 2.0.10");
    }
    return host;
  }

  private @Nullable IotdbInstallation peer() {
    if (peerHome == null) {
      return null;
    }
    try {
      IotdbInstallation peer = IotdbInstallation.at(peerHome);
      if (!PeerRow.hasConsensusMode(peer)) {
        throw new ParameterException(spec.commandLine(), peerHome + " has no consensus mode");
      }
      return peer;
    } catch (SandboxException e) {
      throw new ParameterException(spec.commandLine(), e.getMessage());
    }
  }

  private List<String> dataNodeFlags() {
    List<String> flags = new ArrayList<>(jvmFlags);
    properties.forEach((key, value) -> flags.add("-D" + key + "=" + value));
    if (profile) {
      // Otherwise samples fall on the nearest safepoint, which a tight loop does not have.
      flags.addAll(List.of("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"));
    }
    return flags;
  }

  private List<BenchRow> chosenRows() {
    List<BenchRow> all = BenchRows.all(peer());
    for (String name : names) {
      if (all.stream().noneMatch(row -> row.name().equals(name))) {
        throw new ParameterException(
            spec.commandLine(),
            name.equals("peer")
                ? "The row 'peer' needs --peer-home"
                : "There is no row '" + name + "'; --list names them");
      }
    }
    return all.stream().filter(row -> names.isEmpty() || names.contains(row.name())).toList();
  }

  private boolean measure(BenchRow row, BenchRun run) throws Exception {
    long start = System.nanoTime();
    Report report = new Report();
    Path folder = Checkout.root().resolve("target/bench").resolve(row.name());
    Profile dataNode = new Profile(folder, "datanode");
    Profile consumer = new Profile(folder, "consumer");
    run.begin(folder, profile ? new BenchRun.Profiles(dataNode, consumer) : null);
    try {
      Duration limit = ROW_LIMIT.multipliedBy(Math.max(DEFAULT_RUNS, run.runs()));
      try (BenchWatchdog watchdog = new BenchWatchdog(limit.dividedBy(DEFAULT_RUNS), folder)) {
        row.body().measure(run, report);
      }
      System.out.print(report.markdown());
      if (writeDocs) {
        writeDocs(row, report, run.runs());
      }
      dataNode.print(System.out);
      consumer.print(System.out);
      return true;
    } catch (Exception | AssertionError | LinkageError | VirtualMachineError e) {
      System.out.println("FAILED: " + e);
      e.printStackTrace();
      run.abandon();
      return false;
    } finally {
      System.out.printf("(%d s)%n", (System.nanoTime() - start) / 1_000_000_000);
    }
  }

  private void writeDocs(BenchRow row, Report report, int runCount) throws IOException {
    StringBuilder command = new StringBuilder("scripts/bench " + row.name());
    command.append(runCount == DEFAULT_RUNS ? "" : " --runs " + runCount);
    settings.forEach((key, value) -> command.append(" --set " + key + "=" + value));
    properties.forEach((key, value) -> command.append(" -D" + key + "=" + value));
    jvmFlags.forEach(flag -> command.append(" --jvm-flag=" + flag));
    command.append(row.name().equals("peer") ? " --peer-home HOME" : "");
    command.append(release == null ? "" : " --iotdb-home HOME --release " + release);
    pages()
        .update(
            release == null ? row : row.on(release),
            report,
            command.toString(),
            Machine.describe());
  }

  private static PerformancePages pages() {
    return new PerformancePages(Checkout.root().resolve("docs"));
  }
}
