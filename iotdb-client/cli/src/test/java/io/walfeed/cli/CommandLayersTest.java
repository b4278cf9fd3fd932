package io.walfeed.cli;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.Test;

public class CommandLayersTest {
  private static final JavaClasses CLI =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.walfeed.cli");

  @Test
  public void theCommandsUseTheLibrariesPublicApi() {
    noClasses().should().dependOnClassesThat().resideInAPackage("io.walfeed.protocol..").check(CLI);
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.(WalCommand|install\\.\\w+)(\\$.*)?")
        .should()
        .dependOnClassesThat(
            resideInAPackage("io.walfeed..")
                .and(
                    resideOutsideOfPackages(
                        "io.walfeed.cli..",
                        "io.walfeed.client",
                        "io.walfeed.replay",
                        "io.walfeed.common")))
        .check(CLI);
  }

  @Test
  public void dependenciesPointOneWay() {
    slices().matching("io.walfeed.(**)").should().beFreeOfCycles().check(CLI);
    noClasses()
        .that()
        .resideOutsideOfPackage("io.walfeed.cli")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.walfeed.cli", "picocli..")
        .check(CLI);
  }
}
