package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.common.Quantity;
import io.walfeed.replay.ReplayException;
import io.walfeed.replay.Verifier;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(name = "verify", description = "Compares every point of a topic with its replay.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class VerifyCommand implements Callable<Integer> {

  @Spec private CommandSpec spec;
  @Mixin private SourceOptions source;
  @Mixin private ReplayIdentityOptions identity;

  @Option(
      names = "--range",
      paramLabel = "LENGTH",
      defaultValue = "1h",
      description =
          "The length of the time ranges compared, such as 30s, 10m, 1h or 7d. Default:"
              + " ${DEFAULT-VALUE}.")
  private String range;

  @Override
  public Integer call() throws InterruptedException {
    PrintWriter out = spec.commandLine().getOut();
    OptionalLong rangeMs = Quantity.MILLISECONDS.parseWithSuffix(range);
    if (rangeMs.isEmpty()) {
      throw new ParameterException(
          spec.commandLine(), "--range takes a length such as 10m, not '" + range + "'");
    }
    Verifier.Summary summary;
    PrintWriter err = spec.commandLine().getErr();
    try {
      summary =
          Verifier.verify(
              identity.toOptions(source.source()).log(line -> err.println(Text.forTerminal(line))),
              Duration.ofMillis(rangeMs.getAsLong()),
              difference -> out.println(Text.forTerminal(describe(difference))));
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), String.valueOf(e.getMessage()));
    } catch (ReplayException e) {
      throw ReplayIdentityOptions.failure(e);
    }
    String compared =
        String.format(
            Locale.ROOT, "%,d points of %,d devices", summary.points(), summary.devices());
    if (summary.differences() > 0) {
      String ranges = summary.differences() == 1 ? " time range differs" : " time ranges differ";
      throw new CommandFailure(
          ExitCode.FAILED, summary.differences() + ranges + ", among " + compared);
    }
    out.println("Equal: " + compared + caveats(identity.topic()));
    return ExitCode.OK;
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
              + ". ATTRIBUTE columns are neither replayed nor compared: this IoTDB does not write them to its WAL"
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
