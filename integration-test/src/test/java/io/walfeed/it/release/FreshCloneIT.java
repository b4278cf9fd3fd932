package io.walfeed.it.release;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.sandbox.Checkout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * What a newcomer and a packager get from the last commit. It downloads every dependency, so it
 * runs only with {@code -Dwalfeed.freshClone=true}. It leaves the user's Maven repository alone.
 */
public class FreshCloneIT {
  private static final Duration BUILD_TIMEOUT = Duration.ofMinutes(30);

  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();

  @BeforeClass
  public static void onlyWhenAsked() {
    assumeTrue(Boolean.getBoolean("walfeed.freshClone"));
  }

  @Test
  public void theDemoPassesWithAnEmptyMavenRepository() throws Exception {
    String output = shell(cloneAs("demo", "022"), FOLDER.newFolder().toPath(), "scripts/demo");
    assertTrue(output, output.contains("SELECT"));
  }

  /** Under the two usual umasks. Maven's jar plugin lets a stricter one into the jars. */
  @Test
  public void twoBuildsGiveTheSameArchive() throws Exception {
    String build = "mvn -B -q package -Dmaven.test.skip -pl iotdb-client/cli -am";
    Path first = cloneAs("first", "022");
    shell(first, repository(), "umask 022 && TZ=UTC " + build);
    Path second = cloneAs("second build", "002");
    shell(second, repository(), "umask 002 && TZ=Asia/Tokyo " + build);
    assertEquals(-1, Files.mismatch(ReleaseIT.archiveIn(first), ReleaseIT.archiveIn(second)));
  }

  @Test
  public void theClientIsAnOrdinaryArtifact() throws Exception {
    Path clone = cloneAs("client", "022");
    shell(clone, repository(), "mvn -B -q install -DskipTests -pl iotdb-client/client -am");
    Path version;
    try (Stream<Path> files = Files.list(repository().resolve("io/walfeed/walfeed-client"))) {
      version = files.filter(Files::isDirectory).findFirst().orElseThrow();
    }
    for (String kind : List.of("", "-sources", "-javadoc")) {
      Path jar = version.resolve("walfeed-client-" + version.getFileName() + kind + ".jar");
      assertTrue(jar.toString(), Files.exists(jar));
    }
    Path user = FOLDER.newFolder().toPath();
    Files.writeString(
        user.resolve("pom.xml"),
        """
        <project><modelVersion>4.0.0</modelVersion>
          <groupId>example</groupId><artifactId>user</artifactId><version>1</version>
          <dependencies><dependency>
            <groupId>io.walfeed</groupId><artifactId>walfeed-client</artifactId><version>%s</version>
          </dependency></dependencies>
        </project>
        """
            .formatted(version.getFileName()));
    String resolved =
        shell(
            user,
            repository(),
            "mvn -B -ntp org.apache.maven.plugins:maven-dependency-plugin:3.8.1:list");
    assertTrue(resolved, resolved.contains("iotdb-session"));
    for (String server : List.of("iotdb-server", "node-commons", "walfeed-agent")) {
      assertFalse(resolved, resolved.contains(server));
    }
  }

  private static Path repository() {
    return FOLDER.getRoot().toPath().resolve("repository");
  }

  private static Path cloneAs(String name, String umask) throws Exception {
    Path root = FOLDER.getRoot().toPath();
    String url = Checkout.root().toUri().toString();
    Program.run(root, "bash", "-c", "umask $0 && git clone -q \"$@\"", umask, url, name);
    return root.resolve(name);
  }

  private static String shell(Path folder, Path repository, String script) throws Exception {
    String options =
        System.getenv().getOrDefault("MAVEN_OPTS", "") + " -Dmaven.repo.local=" + repository;
    return new Program(folder, Map.of("MAVEN_OPTS", options), List.of("bash", "-c", script))
        .finish(0, BUILD_TIMEOUT);
  }
}
