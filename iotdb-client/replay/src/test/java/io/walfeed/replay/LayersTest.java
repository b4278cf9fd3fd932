package io.walfeed.replay;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.Assert.assertEquals;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.Test;

public class LayersTest {
  private static final String ROOT = "io.walfeed.replay";

  /** Each may use only those after it. */
  private static final List<String> LAYERS =
      Stream.of(
              "",
              ".attempt",
              ".verify",
              ".metadata",
              ".backfill",
              ".write",
              ".schema",
              ".state",
              ".postgres",
              ".source",
              ".schedule",
              ".model",
              ".support")
          .map(layer -> ROOT + layer)
          .toList();

  private static final JavaClasses REPLAY =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages(ROOT);

  private static void forbid(List<String> users, String... used) {
    noClasses()
        .that()
        .resideInAnyPackage(users.toArray(String[]::new))
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(used)
        .check(REPLAY);
  }

  @Test
  public void dependenciesPointOneWay() {
    noClasses().should().resideOutsideOfPackages(LAYERS.toArray(String[]::new)).check(REPLAY);
    for (int i = 1; i < LAYERS.size(); i++) {
      forbid(List.of(LAYERS.get(i)), LAYERS.subList(0, i).toArray(String[]::new));
    }
  }

  @Test
  public void readingAndSchedulingKnowNothingOfPostgres() {
    forbid(
        LAYERS.subList(LAYERS.indexOf(ROOT + ".source"), LAYERS.size()),
        "java.sql..",
        "org.postgresql..");
  }

  @Test
  public void onlyTheSourceKnowsIotdbsSession() {
    List<String> others = LAYERS.stream().filter(layer -> !layer.endsWith(".source")).toList();
    forbid(others, "org.apache.iotdb..", "org.apache.tsfile..", "org.apache.thrift..");
  }

  @Test
  public void theReplayUsesOnlyTheClientsPublicApi() {
    forbid(LAYERS, "io.walfeed.protocol..", "io.walfeed.client.internal..");
  }

  @Test
  public void theRootPackageHoldsOnlyTheApi() {
    assertEquals(
        List.of(
            "Replay",
            "ReplayAdmin",
            "ReplayException",
            "ReplayOptions",
            "ReplayStatus",
            "Verifier"),
        REPLAY.stream()
            .filter(type -> type.getPackageName().equals(ROOT) && type.isTopLevelClass())
            .map(JavaClass::getSimpleName)
            .filter(name -> !name.equals("package-info"))
            .sorted()
            .toList());
  }
}
