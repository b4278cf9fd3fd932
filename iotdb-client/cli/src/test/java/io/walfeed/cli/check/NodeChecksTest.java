package io.walfeed.cli.check;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.NodeInfo;
import java.util.List;
import org.junit.Test;

public class NodeChecksTest {
  private static NodeInfo node(String version, long retained, long free, String... problems) {
    NodeInfo.Agent agent =
        new NodeInfo.Agent(version, List.of(problems), retained, 100, free, 10, 0, 1);
    return new NodeInfo(1, "h:1", "Running", agent, null);
  }

  private static List<String> complaints(NodeInfo... nodes) {
    return NodeChecks.examine(List.of(nodes), "1").stream()
        .filter(finding -> finding.level() != Finding.Level.OK)
        .map(finding -> finding.level() + " " + finding.message().split("[,;]")[0])
        .toList();
  }

  @Test
  public void aHealthyClusterGivesNoComplaint() {
    assertEquals(List.of(), complaints(node("1", 79, 13), node("1", 0, 99)));
  }

  @Test
  public void roomWarnsBeforeItFails() {
    assertEquals(
        List.of("WARNING retains 80 B of at most 100 B", "WARNING 11 B of disk is free"),
        complaints(node("1", 80, 11)));
    assertEquals(
        List.of("FAILED retains 100 B of at most 100 B", "FAILED 9 B of disk is free"),
        complaints(node("1", 100, 9)));
  }

  @Test
  public void problemsSilenceAndMixedVersionsFail() {
    assertEquals(
        List.of(
            "FAILED no WAL", "FAILED its agent does not answer", "FAILED the agents differ: [1"),
        complaints(
            node("1", 0, 99, "no WAL"),
            new NodeInfo(2, "h:2", "Unknown", null, null),
            node("2", 0, 99)));
  }
}
