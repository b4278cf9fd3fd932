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

  @Test
  public void writingOneRowKeepsTheOthersInThePageAndTheChart() throws Exception {
    Path page = folder.getRoot().toPath().resolve("performance.md");
    Files.copy(Checkout.root().resolve("docs/performance.md"), page);
    update(page, "first", 111);
    update(page, "second", 222);
    update(page, "first", 333);
    String text = Files.readString(page);
    Path chart = page.resolveSibling("performance.svg");
    for (String written : List.of(text, Files.readString(chart))) {
      assertFalse(written.contains("111x"));
      assertTrue(written.contains("222x"));
      assertTrue(written.contains("333x"));
    }
    assertEquals(2, text.split("\\(performance.svg\\)").length);
    DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(chart.toFile());

    update(page, "first", 333);
    assertEquals(text, Files.readString(page));
  }

  @Test
  public void aPageWithoutMarkersIsLeftAlone() throws IOException {
    Path page = Files.writeString(folder.newFile().toPath(), "# Performance\n");
    assertThrows(IOException.class, () -> update(page, "first", 2));
    assertEquals("# Performance\n", Files.readString(page));
  }

  private static void update(Path page, String name, double ratio) throws IOException {
    Report report = new Report();
    report.figure("a < b", "/s", Samples.of(ratio)).against("stock", Samples.of(1)).ratioAtLeast(3);
    new PerformancePage(page)
        .update(new BenchRow(name, "Title", (run, r) -> {}), report, "Machine.");
  }
}
