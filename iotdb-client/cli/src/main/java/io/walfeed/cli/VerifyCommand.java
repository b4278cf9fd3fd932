package io.walfeed.cli;

import io.walfeed.cli.output.ProgressBar;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.replay.ReplayAdmin;
import io.walfeed.replay.Verifier;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(name = "verify", description = "Compares every point of a topic with its replay.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class VerifyCommand implements Callable<Integer> {

  private static final long LOG_NANOS = TimeUnit.SECONDS.toNanos(10);

  @Spec private CommandSpec spec;
  @Mixin private SourceOptions source;
  @Mixin private ReplayIdentityOptions identity;
  @Mixin private TimestampOptions times;

  @Option(
      names = "--range",
      paramLabel = "LENGTH",
      defaultValue = "1h",
      description =
          "The length of the time ranges compared, such as 30s, 10m, 1h or 7d. Default:"
              + " ${DEFAULT-VALUE}.")
  private String range;

  @Option(
      names = "--repair",
      description = "Copy the ranges that differ from IoTDB, and compare them again.")
  private boolean repair;

  @Option(
      names = "--allow-erase",
      description =
          "With --repair, also erase those ranges' rows that IoTDB does not return, unless a TTL may be why.")
  private boolean allowErase;

  // The timer's thread alone uses these.
  private @Nullable ProgressBar bar;
  private Verifier.Progress shown = new Verifier.Progress(0, 0);
  private long loggedNanos = System.nanoTime();

  @Override
  public Integer call() throws InterruptedException {
    if (allowErase && !repair) {
      throw new ParameterException(spec.commandLine(), "--allow-erase needs --repair");
    }
    PrintWriter out = spec.commandLine().getOut();
    Verifier.Summary summary;
    long differences;
    long unapplied;
    try (StatusLine status = StatusLine.of(spec)) {
      Verifier verifier = verifier(status);
      status.every(nanos -> showProgress(status, verifier.progress(), nanos));
      summary = verifier.compare(found -> status.print(out, describe(found)));
      differences = summary.differences();
      unapplied = verifier.unappliedRanges();
      if (repair && differences > 0) {
        differences =
            verifier
                .repair(
                    allowErase, found -> status.print(out, "After the repair, " + describe(found)))
                .differences();
        unapplied = Math.max(unapplied, verifier.unappliedRanges());
      }
    }
    String compared =
        String.format(
            Locale.ROOT, "%,d points of %,d devices", summary.points(), summary.devices());
    if (differences > 0) {
      String remedy =
          repair && !allowErase ? ". Rows that only PostgreSQL has go with --allow-erase" : "";
      throw new CommandFailure(
          ExitCode.FAILED,
          ranges(differences)
              + (differences == 1 ? " differs" : " differ")
              + ", among "
              + compared
              + remedy);
    }
    String repaired =
        summary.differences() == 0 ? "" : ", after repairing " + ranges(summary.differences());
    String cut =
        unapplied == 0
            ? ""
            : ", leaving out changes in "
                + ranges(unapplied)
                + " that the replay has not applied yet";
    out.println("Equal: " + compared + repaired + cut + caveats(identity.topic()));
    return ExitCode.OK;
  }

  private static String ranges(long count) {
    return count + (count == 1 ? " time range" : " time ranges");
  }

  private Verifier verifier(StatusLine status) {
    try {
      Duration length = TableDesignOptions.length("--range", range);
      ReplayAdmin.Range limits = times.range(null);
      return new Verifier(identity.toOptions(source.source()).log(status::log), length)
          .between(limits.from(), limits.until());
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), String.valueOf(e.getMessage()));
    }
  }

  private void showProgress(StatusLine status, Verifier.Progress now, long nanos) {
    if (now.devices() == 0) {
      bar = null;
      return;
    }
    bar = bar != null ? bar : new ProgressBar(now.comparedDevices(), nanos);
    String total = String.format(Locale.ROOT, "%,d devices", now.devices());
    String line =
        "comparing: "
            + bar.describe(now.comparedDevices(), now.devices(), total, nanos, status.isTerminal());
    if (status.isTerminal()) {
      status.draw(line);
    } else if (nanos - loggedNanos >= LOG_NANOS && !now.equals(shown)) {
      status.log(line);
      shown = now;
      loggedNanos = nanos;
    }
  }

  /** What "equal" does not cover. */
  private String caveats(String topic) {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      // A DataNode that is down may hold writes that no replica has yet.
      List<Integer> down =
          admin.nodes().stream().filter(node -> node.agent() == null).map(NodeInfo::id).toList();
      String nodes =
          down.isEmpty()
              ? ""
              : ", but writes that only DataNodes "
                  + down
                  + " hold were not compared: they are down";
      boolean attributesLeftOut =
          admin.describe(topic).tableModel()
              && !admin.releases().values().stream().allMatch(IotdbRelease::logsAttributes);
      return attributesLeftOut
          ? nodes
              + ". ATTRIBUTE columns are neither replayed nor compared: this IoTDB does not write them to its WAL."
              + " Their current values are in the tables named *_devices"
          : nodes;
    }
  }

  private static String describe(Verifier.Difference difference) {
    boolean tree = difference.device().startsWith(difference.table());
    return String.format(
        Locale.ROOT,
        "%s from %s until %s: %,d points in IoTDB, %s",
        tree ? difference.device() : difference.table() + " " + difference.device(),
        difference.from(),
        difference.until(),
        difference.sourcePoints(),
        difference.sourcePoints() == difference.targetPoints()
            ? "and as many in PostgreSQL, but not the same"
            : String.format(Locale.ROOT, "%,d in PostgreSQL", difference.targetPoints()));
  }
}
