package io.walfeed.flink;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.Assert.assertEquals;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.Test;

public class LayersTest {
  private static final JavaClasses CONNECTOR =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackagesOf(WalfeedSource.class);

  @Test
  public void itUsesOnlyTheClientsPublicApi() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideOutsideOfPackages(
            "java..",
            "io.walfeed.client",
            "io.walfeed.flink..",
            "org.apache.flink..",
            "org.apache.tsfile.enums",
            "org.jspecify..",
            "org.slf4j")
        .check(CONNECTOR);
  }

  @Test
  public void onlyTheApiIsPublic() {
    assertEquals(
        Set.of("WalfeedSource", "Builder", "WalfeedDeserializer", "Output", "WalfeedTableFactory"),
        CONNECTOR.stream()
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
            .map(JavaClass::getSimpleName)
            .collect(Collectors.toSet()));
  }
}
