package io.walfeed.it.release;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.model.AccessModifier;
import japicmp.model.JApiChangeStatus;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiField;
import japicmp.model.JApiHasAccessModifier;
import japicmp.model.JApiHasChangeStatus;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import javassist.Modifier;
import org.junit.AssumptionViolatedException;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** A program that was written against an earlier client or replay still compiles and links. */
@RunWith(Parameterized.class)
public class PublicApiIT {
  private static final String PUBLIC_JARS = "walfeed-(client|replay)-.*\\.jar";

  /** The replay's sub-packages are public only for each other. */
  private static final String PUBLIC_TYPES = "io\\.walfeed\\.(client|replay)\\.[^.]+";

  @Parameterized.Parameter public EarlierRelease release;

  @Parameterized.Parameters(name = "{0}")
  public static List<EarlierRelease> releases() throws Exception {
    return EarlierRelease.all();
  }

  private static List<Path> today() {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .map(Path::of)
        .toList();
  }

  @Test
  public void nothingPublicHasChangedIncompatibly() throws Exception {
    assertEquals(List.of(), breaks(release.libraries(), today()));
  }

  @Test
  public void theComparisonSeesATypeAndAMethodThatAreTakenAway() throws Exception {
    // The first release lacks GroupHistory, so going back to it is a break.
    List<String> breaks = breaks(today(), EarlierRelease.all().get(0).libraries());
    assertTrue(breaks.toString(), breaks.contains("io.walfeed.client.GroupHistory: REMOVED"));
    assertTrue(
        breaks.toString(), breaks.contains("io.walfeed.client.WalfeedAdmin.history(): REMOVED"));
  }

  @Test
  public void aMissingCommitIsSkippedExceptInCi() {
    EarlierRelease absent = new EarlierRelease("9.9", "f".repeat(40));
    assertThrows(AssumptionViolatedException.class, () -> absent.requireCommit(Map.of()));
    AssertionError failure =
        assertThrows(AssertionError.class, () -> absent.requireCommit(Map.of("CI", "true")));
    assertTrue(failure.getMessage(), failure.getMessage().contains("git fetch --unshallow"));
  }

  private static List<String> breaks(List<Path> before, List<Path> after) {
    JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
    options.setAccessModifier(AccessModifier.PROTECTED);
    options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
    options.setOldClassPath(before.stream().map(Path::toString).toList());
    options.setNewClassPath(after.stream().map(Path::toString).toList());
    List<String> breaks = new ArrayList<>();
    List<JApiClass> types =
        new JarArchiveComparator(options).compare(publicJars(before), publicJars(after));
    List<String> wereVisible =
        types.stream()
            .filter(PublicApiIT::wasVisible)
            .map(JApiClass::getFullyQualifiedName)
            .toList();
    for (JApiClass type : types) {
      String name = type.getFullyQualifiedName();
      // A type nested in a package-private one is out of reach, even if it is public itself.
      if (!name.matches(PUBLIC_TYPES) || !wereVisible.contains(name.split("\\$")[0])) {
        continue;
      }
      addIfBroken(breaks, name, type);
      if (wasVisible(type)
          && (!type.getSuperclass().isBinaryCompatible()
              || type.getInterfaces().stream().anyMatch(one -> !one.isBinaryCompatible()))) {
        breaks.add(name + ": its supertypes have changed");
      }
      type.getConstructors().forEach(made -> addIfBroken(breaks, name + " constructor", made));
      type.getMethods().forEach(m -> addIfBroken(breaks, name + "." + m.getName() + "()", m));
      for (JApiField field : type.getFields()) {
        addIfBroken(breaks, name + "." + field.getName(), field);
        // japicmp allows this, but a switch expression over the enum would fail on it.
        if (type.getChangeStatus() != JApiChangeStatus.NEW && isNewEnumConstant(field)) {
          breaks.add(name + "." + field.getName() + ": a new enum constant");
        }
      }
    }
    return breaks;
  }

  private static boolean wasVisible(JApiHasAccessModifier part) {
    return part.getAccessModifier()
        .getOldModifier()
        .filter(Set.of(AccessModifier.PUBLIC, AccessModifier.PROTECTED)::contains)
        .isPresent();
  }

  private static <T extends JApiCompatibility & JApiHasChangeStatus & JApiHasAccessModifier>
      void addIfBroken(List<String> breaks, String name, T part) {
    boolean matters = part.getChangeStatus() == JApiChangeStatus.NEW || wasVisible(part);
    // A type's own verdict would include its members that are out of reach.
    boolean broken =
        part.getCompatibilityChanges().stream()
            .anyMatch(change -> !change.isBinaryCompatible() || !change.isSourceCompatible());
    if (matters && broken) {
      breaks.add(name + ": " + part.getChangeStatus());
    }
  }

  private static boolean isNewEnumConstant(JApiField field) {
    return field.getChangeStatus() == JApiChangeStatus.NEW
        && Modifier.isEnum(field.getNewFieldOptional().orElseThrow().getModifiers());
  }

  private static List<JApiCmpArchive> publicJars(List<Path> classPath) {
    List<JApiCmpArchive> jars =
        classPath.stream()
            .filter(jar -> jar.getFileName().toString().matches(PUBLIC_JARS))
            .map(jar -> new JApiCmpArchive(jar.toFile(), "any"))
            .toList();
    assertEquals("the jars of the client and the replay in " + classPath, 2, jars.size());
    return jars;
  }
}
