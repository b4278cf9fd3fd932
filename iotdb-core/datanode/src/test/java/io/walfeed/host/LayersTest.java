package io.walfeed.host;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.Test;

public class LayersTest {
  /** Each may use only those after it. */
  private static final List<String> LAYERS =
      List.of(
          "boot",
          "host",
          "broker",
          "metrics",
          "queue",
          "endpoint.official",
          "transcode",
          "topic",
          "log",
          "wal",
          "wal.format",
          "io",
          "config",
          "protocol",
          "common");

  private static final JavaClasses AGENT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.walfeed");

  @Test
  public void dependenciesPointOneWay() {
    List<String> packages = LAYERS.stream().map(layer -> "io.walfeed." + layer).toList();
    noClasses().should().resideOutsideOfPackages(packages.toArray(String[]::new)).check(AGENT);
    for (int i = 1; i < packages.size(); i++) {
      noClasses()
          .that()
          .resideInAPackage(packages.get(i))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(packages.subList(0, i).toArray(String[]::new))
          .check(AGENT);
    }
  }

  @Test
  public void onlyTheHostAdapterNamesIotdb() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.walfeed.host")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.iotdb..", "org.apache.tsfile..", "net.bytebuddy..")
        .check(AGENT);
  }
}
