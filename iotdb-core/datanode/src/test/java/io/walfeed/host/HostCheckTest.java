package io.walfeed.host;

import static io.walfeed.endpoint.official.ConsumerDialect.CURRENT;
import static io.walfeed.endpoint.official.ConsumerDialect.LEGACY;
import static io.walfeed.endpoint.official.ConsumerDialect.TREE_ONLY;
import static io.walfeed.endpoint.official.HeartbeatForm.TOPICS;
import static io.walfeed.endpoint.official.HeartbeatForm.TOPICS_AND_NODES;
import static io.walfeed.endpoint.official.HeartbeatForm.WHOLE;
import static io.walfeed.host.StandIns.AUTHORITY;
import static io.walfeed.host.StandIns.REGION;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.walfeed.host.weave.HostProfile;
import java.io.File;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.Test;

public class HostCheckTest {
  private static void assertFits(StandInHost host, HostProfile expected) {
    assertEquals(expected, HostProfile.of(host.classes()));
    assertNull(HostCheck.misfit(host.classes()));
  }

  private static void assertMisfit(StandInHost host, String reason) {
    String misfit = HostCheck.misfit(host.classes());
    assertNotNull("It fits, and should lack " + reason, misfit);
    assertTrue(misfit, misfit.contains(reason));
    assertFalse(misfit, misfit.contains("\n"));
  }

  @Test
  public void eachReleaseGetsItsProfileAndFits() {
    assertFits(
        new StandInHost(), new HostProfile(true, false, false, true, false, true, LEGACY, TOPICS));
    assertFits(
        StandIns.v204(),
        new HostProfile(true, true, false, false, false, true, CURRENT, TOPICS_AND_NODES));
    assertFits(
        StandIns.v205(), new HostProfile(true, true, false, false, true, true, CURRENT, WHOLE));
    assertFits(
        StandIns.v208(), new HostProfile(true, true, true, false, true, true, CURRENT, WHOLE));
    assertFits(
        StandIns.v2010(), new HostProfile(true, true, true, false, true, true, CURRENT, WHOLE));
    assertFits(
        StandIns.v13(), new HostProfile(false, false, false, false, true, false, TREE_ONLY, WHOLE));
  }

  @Test
  public void aLaterWalOrALaterCommitKeepsTheAgentOff() {
    assertMisfit(StandIns.v2010().withField(StandIns.WAL_FORMATS, "V3"), "V3-WAL");
    assertMisfit(new StandInHost().without(StandIns.WAL_FORMATS), "no class");
    assertMisfit(
        StandIns.v2010()
            .withField(
                "rpc.subscription.payload.poll.SubscriptionCommitContext", "SERIALIZATION_VERSION"),
        "commit in a later form");
  }

  @Test
  public void aFeatureUnderAnUnknownNameIsNotTakenForAbsent() {
    assertMisfit(
        StandIns.v2010().withoutMember(AUTHORITY, "checkTablePermission"), "checkTablePermission");
    assertMisfit(
        StandIns.v205().withoutMember(StandIns.SWITCH, "getSubscriptionEnabled"),
        "getSubscriptionEnabled");
    assertMisfit(
        StandIns.v205().without("db.queryengine.plan.planner.plan.node.write.RelationalDelete"),
        "RelationalDeleteDataNode");
  }

  @Test
  public void aMemberThatHasOnlyKeptItsNameDoesNotFit() {
    assertMisfit(new StandInHost().withMethod(REGION, "int getDataRegionId()"), "getDataRegionId");
    String delete = "db.queryengine.plan.planner.plan.node.write.DeleteDataNode";
    assertMisfit(
        new StandInHost().withMethod(delete, "java.util.Set getPathList()"), "getPathList");
    assertMisfit(
        new StandInHost().withMethod(delete, "static java.util.List getPathList()"), "getPathList");
    assertMisfit(
        new StandInHost()
            .withoutMember("commons.subscription.meta.consumer.ConsumerMeta", "config"),
        "ConsumerMeta.config");
  }

  /** ArchUnit finds what the agent uses, so that the check's own reader is not asked. */
  @Test
  public void anyMemberThatTheAgentUsesIsMissed() {
    List<JavaMember> used =
        new ArrayList<>(
            new ClassFileImporter()
                    .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                    .importPackages("io.walfeed")
                    .stream()
                    .map(JavaClass::getAccessesFromSelf)
                    .flatMap(
                        accesses ->
                            accesses.stream()
                                .flatMap(access -> access.getTarget().resolveMember().stream()))
                    .map(JavaMember.class::cast)
                    .filter(
                        member ->
                            member
                                .getOwner()
                                .getName()
                                .matches("(org\\.apache|net\\.jpountz)\\..*"))
                    .filter(member -> !overrides(member))
                    .distinct()
                    .sorted(Comparator.comparing(JavaMember::getFullName))
                    .toList());
    assertTrue("Only " + used.size(), used.size() > 100);
    Collections.shuffle(used, new Random(1));

    for (JavaMember member : used.subList(0, 15)) {
      assertMisfit(
          new StandInHost().withoutMember(member.getOwner().getName(), member.getName()),
          member.getName());
    }
  }

  /** Such a member still links when it is gone. */
  private static boolean overrides(JavaMember member) {
    JavaClass owner = member.getOwner();
    return Stream.concat(
            owner.getAllRawSuperclasses().stream(), owner.getAllRawInterfaces().stream())
        .flatMap(parent -> parent.getMethods().stream())
        .anyMatch(method -> method.getName().equals(member.getName()));
  }

  @Test
  public void jarsAreCheckedWithoutTheCallersOwnIotdb() {
    List<Path> jars =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> entry.endsWith(".jar"))
            .map(Path::of)
            .toList();
    List<Path> fewer =
        jars.stream().filter(jar -> !jar.toString().contains("service-rpc")).toList();

    assertEquals(new HostCheck("2.0.1-beta", null), HostCheck.of(jars));
    assertTrue(String.valueOf(HostCheck.of(fewer).misfit()).contains("org.apache.iotdb.rpc."));
    assertTrue(
        assertThrows(UncheckedIOException.class, () -> HostCheck.of(List.of(Path.of("gone.jar"))))
            .getMessage()
            .contains("gone.jar"));
  }
}
