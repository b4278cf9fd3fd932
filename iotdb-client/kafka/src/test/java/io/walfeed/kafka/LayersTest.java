package io.walfeed.kafka;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.Test;

public class LayersTest {
  @Test
  public void theConnectorUsesOnlyThePublicApisOfTheClientAndOfConnect() {
    classes()
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(
            "io.walfeed.kafka",
            "io.walfeed.client",
            "org.apache.tsfile.enums",
            "org.apache.kafka.clients.producer",
            "org.apache.kafka.common.config..",
            "org.apache.kafka.connect..",
            "org.jspecify..",
            "org.slf4j",
            "java..",
            "")
        .check(
            new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                .importPackages("io.walfeed.kafka"));
  }
}
