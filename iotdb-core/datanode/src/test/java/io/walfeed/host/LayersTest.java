package io.walfeed.host;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import net.bytebuddy.asm.Advice;
import org.junit.Test;

/** The rules on the agent's structure. */
public class LayersTest {
  /** Each package may use only those on later lines. */
  private static final List<List<String>> LAYERS =
      Stream.of(
              "boot",
              "host",
              "host.wal host.events host.rpc host.metadata host.metrics",
              "host.support",
              "host.weave",
              "broker",
              "endpoint.peer",
              "endpoint.official endpoint.walfeed",
              "endpoint metrics",
              "failover",
              "group",
              "cluster queue",
              "transcode",
              "topic",
              "log",
              "wal",
              "wal.format",
              "io config",
              "filter",
              "protocol",
              "common")
          .map(line -> Stream.of(line.split(" ")).map(name -> "io.walfeed." + name).toList())
          .toList();

  /** Tests run in the module's target folder. */
  private static final Path SOURCES = Path.of("../src/main/java");

  private static final JavaClasses AGENT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.walfeed");

  @Test
  public void dependenciesPointOneWay() {
    List<String> soFar = new ArrayList<>();
    for (List<String> layer : LAYERS) {
      soFar.addAll(layer);
      for (String one : layer) {
        String[] forbidden =
            soFar.stream().filter(other -> !other.equals(one)).toArray(String[]::new);
        noClasses()
            .that()
            .resideInAPackage(one)
            .should()
            .dependOnClassesThat()
            .resideInAnyPackage(forbidden)
            .check(AGENT);
      }
    }
    noClasses().should().resideOutsideOfPackages(soFar.toArray(String[]::new)).check(AGENT);
  }

  @Test
  public void onlyTheHostAdapterNamesIotdb() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.walfeed.host..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.iotdb..", "org.apache.tsfile..", "net.bytebuddy..")
        .check(AGENT);
  }

  @Test
  public void onlyWalfeedsEndpointNamesRequestsAndReplies() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.walfeed.endpoint.walfeed", "io.walfeed.protocol")
        .should()
        .dependOnClassesThat()
        .haveNameMatching("io\\.walfeed\\.protocol\\.(Requests|Replies)\\b.*")
        .check(AGENT);
  }

  /** Advice is inlined into IoTDB's classes, and would hide the IllegalAccessError there. */
  @Test
  public void adviceUsesOnlyPublicMembersOfTheAgent() {
    List<JavaMember> used =
        AGENT.stream()
            .flatMap(type -> type.getMethods().stream())
            .filter(
                method ->
                    method.isAnnotatedWith(Advice.OnMethodEnter.class)
                        || method.isAnnotatedWith(Advice.OnMethodExit.class))
            .flatMap(method -> method.getAccessesFromSelf().stream())
            .filter(access -> access.getTargetOwner().getName().startsWith("io.walfeed."))
            .<JavaMember>map(access -> access.getTarget().resolveMember().orElseThrow())
            .toList();
    assertFalse(used.isEmpty());
    for (JavaMember member : used) {
      assertTrue(
          member.getFullName(),
          member.getModifiers().contains(JavaModifier.PUBLIC)
              && member.getOwner().getModifiers().contains(JavaModifier.PUBLIC));
    }
  }

  /** A class may synchronize on itself, or on a private lock object of its own. */
  @Test
  public void noClassLocksAnothersMonitor() throws IOException {
    List<String> found = new ArrayList<>();
    try (Stream<Path> files = Files.walk(SOURCES)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {

        String source = Files.readString(file);
        Matcher block = Pattern.compile("synchronized \\((.*)\\) \\{").matcher(source);
        while (block.find()) {
          String lock = block.group(1);
          if (!lock.equals("this")
              && !source.contains("private final Object " + lock + " = new Object();")) {
            found.add(file.getFileName() + ": " + lock);
          }
        }
      }
    }
    assertEquals(List.of(), found);
  }
}
