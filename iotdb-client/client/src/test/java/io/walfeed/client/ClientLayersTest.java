package io.walfeed.client;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.Assert.assertEquals;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.Test;

public class ClientLayersTest {
  private static final JavaClasses CLIENT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.walfeed.client");

  @Test
  public void theApiNamesNoInternalTypeExceptWhereItIsDeprecated() {
    List<String> leaks =
        CLIENT.stream()
            .filter(
                type ->
                    type.getModifiers().contains(JavaModifier.PUBLIC)
                        && type.getEnclosingClass()
                            .orElse(type)
                            .getModifiers()
                            .contains(JavaModifier.PUBLIC))
            .flatMap(type -> type.getMembers().stream())
            .filter(
                member ->
                    member.getModifiers().contains(JavaModifier.PUBLIC)
                        && !member.isAnnotatedWith(Deprecated.class))
            .filter(
                member ->
                    member.getAllInvolvedRawTypes().stream()
                        .anyMatch(
                            type -> type.getPackageName().matches("io\\.walfeed\\.(?!client$).*")))
            .map(member -> member.getFullName())
            .toList();
    assertEquals(List.of(), leaks);
  }

  /** So a test can step them, and another transport can stand in. */
  @Test
  public void theBuffersKnowNoConnectionThreadOrClock() {
    noClasses()
        .that()
        .haveNameMatching(
            ".*\\.(\\w+Buffer|BufferedStreams|StreamOwnership|RegionMerge|UnreportedLosses|RecurringFailure)(\\$.*)?")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.(net|util\\.concurrent)\\..*|java\\.lang\\.(Thread|System)"
                + "|.*\\.(Fetcher|FetchMonitor|Membership|\\w*Connections?|ClientRuntime|Transport)")
        .check(CLIENT);
  }

  @Test
  public void onlyTheTransportAndTheQueriesKnowThrift() {
    noClasses()
        .that()
        .haveNameNotMatching(
            ".*\\.(ThriftChannel|FramedSocket|Sql\\w+|ResultCursor|ChunkBuilder|ReadPrivileges|Device\\w*Reader)(\\$.*)?")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("..thrift..")
        .check(CLIENT);
  }
}
