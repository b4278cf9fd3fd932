package io.walfeed.cli.check;

import io.walfeed.cli.check.Finding.Level;
import io.walfeed.cli.output.Text;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Turns each DataNode's report into findings: versions, problems, retention and disk. */
public final class NodeChecks {
  private static final double NEARLY_FULL = 0.8;

  private NodeChecks() {}

  public static Finding describe(int node, IotdbRelease release) {
    String limit = "";
    if (!release.hasTableModel()) {
      limit = ", which has no table model";
    } else if (!release.logsAttributes()) {
      limit = ", whose WAL lacks the ATTRIBUTE columns of tables, so no topic carries them";
    }
    return new Finding(Level.OK, "DataNode " + node, "IoTDB " + release.name() + limit);
  }

  public static List<Finding> examine(List<NodeInfo> nodes, String ownVersion) {
    List<Finding> findings = new ArrayList<>();
    Set<String> versions = new TreeSet<>();
    for (NodeInfo node : nodes) {
      String subject = "DataNode " + node.id();
      NodeInfo.Agent agent = node.agent();
      WalfeedException failure = node.failure();
      if (agent == null) {
        String why = failure == null ? "its agent does not answer" : failure.getMessage();
        findings.add(new Finding(Level.FAILED, subject, why));
        continue;
      }
      versions.add(agent.version());
      findings.add(
          new Finding(Level.OK, subject, "agent " + agent.version() + " at " + node.address()));
      if (!node.status().equals("Running")) {
        findings.add(
            new Finding(Level.WARNING, subject, "the ConfigNode sees it as " + node.status()));
      }
      agent.problems().forEach(why -> findings.add(new Finding(Level.FAILED, subject, why)));
      if (agent.problems().isEmpty()) {
        findings.add(new Finding(Level.OK, subject, "the WAL and the settings are usable"));
      }
      findings.add(retention(subject, agent));
      findings.add(disk(subject, agent));
    }
    if (versions.size() > 1) {
      String message = "the agents differ: " + versions + "; install one release on all DataNodes";
      findings.add(new Finding(Level.FAILED, "cluster", message));
    } else if (!versions.isEmpty() && !versions.contains(ownVersion)) {
      String message = "this command is " + ownVersion + ", and the agents are " + versions;
      findings.add(new Finding(Level.WARNING, "cluster", message));
    }
    return findings;
  }

  private static Finding retention(String subject, NodeInfo.Agent agent) {
    String use =
        "retains %s of at most %s"
            .formatted(Text.bytes(agent.retainedBytes()), Text.bytes(agent.retentionCapBytes()));
    if (agent.retainedBytes() < NEARLY_FULL * agent.retentionCapBytes()) {
      return new Finding(Level.OK, subject, use);
    }
    return new Finding(
        agent.retainedBytes() < agent.retentionCapBytes() ? Level.WARNING : Level.FAILED,
        subject,
        use
            + ", beyond which unread WAL is dropped; find the slowest group with `walfeed status`,"
            + " or raise subscription_consensus_retention_max_size_in_bytes");
  }

  private static Finding disk(String subject, NodeInfo.Agent agent) {
    long free = agent.freeDiskBytes();
    long floor = agent.freeDiskFloorBytes();
    String use = "%s of disk is free".formatted(Text.bytes(free));
    if (NEARLY_FULL * free > floor) {
      return new Finding(Level.OK, subject, use + "; retention stops at " + Text.bytes(floor));
    }
    return new Finding(
        free > floor ? Level.WARNING : Level.FAILED,
        subject,
        "%s, and below %s unread WAL is dropped; make room on the WAL's disk"
            .formatted(use, Text.bytes(floor)));
  }
}
