package io.walfeed.cli;

import io.walfeed.client.NodeOutage;
import io.walfeed.client.WalfeedAdmin;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "node",
    description = "Deal with a DataNode that is lost.",
    subcommands = NodeCommand.Retire.class)
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class NodeCommand {
  @Command(
      name = "retire",
      description = {
        "Stop waiting for a DataNode that is down for good. It needs the administrator.",
        "Its replicas deliver what they have of its writes. A group that needs more is told of a gap, and the exit code is then 6."
      })
  static final class Retire implements Callable<Integer> {
    private static final int CHECKS = 60;
    private static final long CHECK_MS = 250;

    @Spec private CommandSpec spec;

    @Parameters(paramLabel = "ID", description = "The DataNode, as `status` names it.")
    private int node;

    @Mixin private SourceOptions source;

    @Override
    public Integer call() throws InterruptedException {
      List<NodeOutage> outages;
      try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
        admin.retire(node);
        outages = awaitRetired(admin);
      }
      PrintWriter out = spec.commandLine().getOut();
      if (outages.isEmpty()) {
        out.println("DataNode " + node + " has been removed from IoTDB already.");
      }
      new OutageListing(outages).print(out);
      out.flush();
      if (outages.stream().anyMatch(Retire::leavesAGap)) {
        throw new CommandFailure(
            ExitCode.DATA_LOST,
            "some writes of DataNode "
                + node
                + " may be missing for good; bring those groups' targets up to date from IoTDB");
      }
      return ExitCode.OK;
    }

    private static boolean leavesAGap(NodeOutage outage) {
      return !outage.failsOver()
          || outage.streams().stream().anyMatch(one -> one.cover() == NodeOutage.Cover.NONE);
    }

    /** The other DataNodes first tell each other what they have of it. */
    private List<NodeOutage> awaitRetired(WalfeedAdmin admin) throws InterruptedException {
      for (int check = 1; check <= CHECKS; check++) {
        List<NodeOutage> found =
            admin.outages().stream().filter(one -> one.node() == node).toList();
        if (found.stream().allMatch(NodeOutage::retired)) {
          return found;
        }
        Thread.sleep(CHECK_MS);
      }
      throw new CommandFailure(
          ExitCode.UNAVAILABLE,
          "not every DataNode has retired DataNode " + node + "; see `walfeed status`");
    }
  }
}
