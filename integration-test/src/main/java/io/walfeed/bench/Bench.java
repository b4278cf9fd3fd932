package io.walfeed.bench;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
  private static final int DEFAULT_RUNS = 5;

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Parameters(paramLabel = "ROW", description = "The rows to run. Default: all.")
  private List<String> names = new ArrayList<>();

  @Option(names = "--list", description = "List the rows.")
  private boolean list;

  @Option(names = "--runs", paramLabel = "N", description = "Measured runs a side. Default: 5.")
  private @Nullable Integer runs;

  @Option(names = "--quick", description = "Little data and one run: tries a row, no more.")
  private boolean quick;

  @Option(names = "--set", paramLabel = "key=value", description = "A setting of every sandbox.")
  private Map<String, String> settings = new LinkedHashMap<>();

  @Option(names = "--profile", description = "Record the DataNode on our side; print top frames.")
  private boolean profile;

  @Option(names = "--write-docs", description = "Put these rows' figures in docs/performance.md.")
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
    List<Row> rows = chosenRows();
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
    System.out.println(Machine.describe());
    List<String> failed = new ArrayList<>();
    try (Run run = new Run(runs != null ? runs : quick ? 1 : DEFAULT_RUNS, quick, settings)) {
      for (Row row : rows) {
        if (!measure(row, run)) {
          failed.add(row.name());
        }
      }
    }
    if (!failed.isEmpty()) {
      System.err.println("\nFailed: " + String.join(" ", failed));
    }
    return failed.isEmpty() ? 0 : 1;
  }

  private List<Row> chosenRows() {
    List<Row> all = Rows.all();
    for (String name : names) {
      if (all.stream().noneMatch(row -> row.name().equals(name))) {
        throw new ParameterException(
            spec.commandLine(), "There is no row '" + name + "'; --list names them");
      }
    }
    return all.stream().filter(row -> names.isEmpty() || names.contains(row.name())).toList();
  }

  private boolean measure(Row row, Run run) throws Exception {
    System.out.printf("%n## %s: %s%n", row.name(), row.title());
    long start = System.nanoTime();
    Report report = new Report();
    Profile recordings = new Profile(Checkout.root().resolve("target/bench"), row.name());
    run.profileInto(profile ? recordings : null);
    try {
      row.body().measure(run, report);
      System.out.print(report.markdown());
      if (writeDocs) {
        writeDocs(row, report, run.runs());
      }
      recordings.print(System.out);
      return true;
    } catch (Exception | AssertionError | OutOfMemoryError e) {
      System.out.println("FAILED: " + e);
      e.printStackTrace();
      run.abandon(Checkout.root().resolve("target/bench/" + row.name() + "-datanode.log"));
      return false;
    } finally {
      System.out.printf("(%d s)%n", (System.nanoTime() - start) / 1_000_000_000);
    }
  }

  private void writeDocs(Row row, Report report, int runCount) throws IOException {
    StringBuilder command = new StringBuilder("scripts/bench " + row.name());
    command.append(runCount == DEFAULT_RUNS ? "" : " --runs " + runCount);
    settings.forEach((key, value) -> command.append(" --set " + key + "=" + value));
    new PerformancePage(Checkout.root().resolve("docs/performance.md"))
        .update(row, report, "`" + command + "` on " + Machine.describe() + ".");
  }
}
