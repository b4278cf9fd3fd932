package io.walfeed.it.release;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.Test;

/** The pages that the release archive carries. */
public class ManualTest {
  /** These say how to build, test and measure, and that they are about a checkout. */
  private static final Set<String> ABOUT_A_CHECKOUT =
      Set.of("benchmarks.md", "README.md", "CONTRIBUTING.md", "performance.md");

  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");

  private static List<Path> pages() throws IOException {
    Path root = Checkout.root();
    try (Stream<Path> docs = Files.walk(root.resolve("docs"))) {
      return Stream.concat(
              Stream.of(root.resolve("README.md"), root.resolve("CONTRIBUTING.md")),
              docs.filter(file -> file.toString().endsWith(".md")))
          .toList();
    }
  }

  @Test
  public void aUserIsNotSentToScriptsThatTheArchiveLacks() throws IOException {
    for (Path page : pages()) {
      String text = Files.readString(page);
      if (ABOUT_A_CHECKOUT.contains(page.getFileName().toString())) {
        assertTrue(page.toString(), text.contains("a checkout"));
      } else {
        assertEquals(
            page.toString(),
            List.of(),
            text.lines().filter(line -> line.contains("scripts/")).toList());
      }
    }
  }

  @Test
  public void everyLinkLeadsToAPageAndAHeading() throws IOException {
    List<String> broken = new ArrayList<>();
    for (Path page : pages()) {
      for (Matcher link = LINK.matcher(Files.readString(page)); link.find(); ) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        if (!Files.exists(target)
            || (link.group(2) != null && !anchors(target).contains(link.group(2)))) {
          broken.add(page.getFileName() + " " + link.group());
        }
      }
    }
    assertEquals(List.of(), broken);
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.matches("#+ .*"))
        .map(
            line -> line.toLowerCase(Locale.ROOT).replaceAll("^#+ |[^\\w -]", "").replace(' ', '-'))
        .toList();
  }
}
