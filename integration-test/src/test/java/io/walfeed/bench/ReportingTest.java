package io.walfeed.bench;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class ReportingTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void mediansAndPercentiles() {
    assertEquals(2, Samples.of(9, 1, 2).median(), 0);
    assertEquals(2.5, Samples.of(9, 1, 2, 3).median(), 0);
    Samples hundreds = Samples.of(IntStream.rangeClosed(1, 200).asDoubleStream().toArray());
    assertEquals(100, hundreds.percentile(50), 0);
    assertEquals(198, hundreds.percentile(99), 0);
  }

  @Test
  public void aTargetIsJudgedOnTheMedians() {
    Figure rate =
        new Figure("rate", "M/s", Samples.of(30, 39.99, 90)).against("stock", Samples.of(5));
    rate.ratioAtLeast(8);
    assertEquals(
        List.of("rate", "stock: 5 M/s", "40 M/s (30 to 90)", "8x", "at least 8x", "missed"),
        rate.cells());
    rate.ratioAtMost(8);
    assertEquals("met", rate.cells().get(5));
    rate.atMost(39);
    assertEquals(List.of("at most 39 M/s", "missed"), rate.cells().subList(4, 6));
  }

  @Test
  public void aBaselineThatTheHostWithholdsLeavesNoRatioAndNoVerdict() {
    Figure rate = new Figure("rate", "M/s", Samples.of(40)).withoutBaseline();
    rate.ratioAtLeast(8);
    rate.ratioAtMost(8);
    assertEquals(List.of("rate", "", "40 M/s", "", "", ""), rate.cells());
  }

  @Test
  public void aCostIsMeasurableOnlyAboveTheBaselinesSlowestRun() {
    Figure cost = new Figure("cost", "us", Samples.of(104, 105, 120));
    cost.against("no agent", Samples.of(99, 100, 106)).withinTheBaselinesRange();
    assertEquals("met", cost.cells().get(5));
    cost.against("no agent", Samples.of(99, 100, 104)).withinTheBaselinesRange();
    assertEquals("missed", cost.cells().get(5));
  }

  private Path copyOfTheManual() throws IOException {
    Path docs = folder.getRoot().toPath();
    Files.createDirectory(docs.resolve("reference"));
    for (String page : List.of("performance.md", "reference/benchmarks.md")) {
      Files.copy(Checkout.root().resolve("docs").resolve(page), docs.resolve(page));
    }
    return docs;
  }

  @Test
  public void writingOneRowKeepsTheOthersInBothPagesAndTheChart() throws Exception {
    Path docs = copyOfTheManual();
    update(docs, "first", 111);
    update(docs, "second", 222);
    update(docs, "first", 333);
    for (String file : List.of("performance.md", "reference/benchmarks.md", "performance.svg")) {
      String written = Files.readString(docs.resolve(file));
      assertFalse(file, written.contains(">111x") || written.contains(" 111x"));
      assertTrue(file, written.contains("222x"));
      assertTrue(file, written.contains("333x"));
    }
    DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(docs.resolve("performance.svg").toFile());
    assertTrue(new PerformancePages(docs).isFrom("a machine"));
    assertFalse(new PerformancePages(docs).isFrom("another"));

    String rows = Files.readString(docs.resolve("reference/benchmarks.md"));
    update(docs, "first", 333);
    assertEquals(rows, Files.readString(docs.resolve("reference/benchmarks.md")));
  }

  @Test
  public void anotherReleasesFigureIsAColumnOfItsRow() throws IOException {
    Path docs = copyOfTheManual();
    update(docs, "first", 111);
    update(docs, "first@9.9", 222);
    String page = Files.readString(docs.resolve("performance.md"));
    assertTrue(page, page.contains(" On 9.9 |\n"));
    List<String> lines = page.lines().filter(line -> line.startsWith("| Title |")).toList();
    assertEquals(1, lines.size());
    assertTrue(lines.get(0), lines.get(0).matches(".*\\| 111 /s \\|.* 222 /s \\|"));
  }

  @Test
  public void everyMissedTargetIsInTheChart() {
    Report report = new Report();
    report.figure("cost", "ns", Samples.of(8)).against("one", Samples.of(1)).ratioAtMost(4);
    report.figure("delay", "ms", Samples.of(50, 50, 90)).atMost(25);
    report.figure("rate", "M/s", Samples.of(15)).atLeast(30);
    report.figure("quick", "ms", Samples.of(1)).atMost(25);
    assertEquals(
        List.of(
            new Chart.Bar("r: cost", "against one", 0.125, 0.25, false),
            new Chart.Bar("r: delay", "against its target, at most 25 ms", 0.5, 1, false),
            new Chart.Bar("r: rate", "against its target, at least 30 M/s", 0.5, 1, false)),
        Target.allIn("<!-- bench r -->\n" + report.markdown()).stream()
            .flatMap(target -> target.bar().stream())
            .toList());
  }

  @Test
  public void aPageWithoutMarkersIsLeftAlone() throws IOException {
    Path docs = copyOfTheManual();
    Path page = Files.writeString(docs.resolve("performance.md"), "# Performance\n");
    assertThrows(IOException.class, () -> update(docs, "first", 2));
    assertFalse(Files.readString(docs.resolve("reference/benchmarks.md")).contains("bench first"));
    assertEquals("# Performance\n", Files.readString(page));
  }

  private static void update(Path docs, String name, double ratio) throws IOException {
    Report report = new Report();
    report.figure("a < b", "/s", Samples.of(ratio)).against("stock", Samples.of(1)).ratioAtLeast(3);
    new PerformancePages(docs)
        .update(new BenchRow(name, "Title", (run, r) -> {}), report, "command", "a machine");
  }
}
