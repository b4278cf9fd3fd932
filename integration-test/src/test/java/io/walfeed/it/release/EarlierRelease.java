package io.walfeed.it.release;

import static org.junit.Assert.fail;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Await;
import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A release of config/releases.txt, built from the history and unpacked under target/releases. */
public record EarlierRelease(String name, String commit) {
  private static final Duration BUILD_TIMEOUT = Duration.ofMinutes(20);

  /** It only packages, so no artifact of that release reaches the Maven repository. */
  private static final String BUILD =
      """
      set -euo pipefail
      commit=$1 home=$2
      shift 2
      work=$(mktemp -d "$home.XXXXXX")
      trap 'rm -rf "$work"' EXIT
      git archive "$commit" | tar -x -C "$work"
      cd "$work"
      mvn -B -q -Dmaven.test.skip=true -Dmaven.javadoc.skip=true -pl iotdb-client/cli -am package "$@"
      mkdir unpacked
      tar -xzf iotdb-client/cli/target/walfeed-*.tar.gz -C unpacked --strip-components=1
      mv unpacked "$home"
      """;

  public static List<EarlierRelease> all() throws IOException {
    return Files.readAllLines(Checkout.root().resolve("config/releases.txt")).stream()
        .filter(line -> !line.isBlank() && !line.startsWith("#"))
        .map(line -> line.strip().split("\\s+"))
        .map(words -> new EarlierRelease(words[0], words[1]))
        .toList();
  }

  /** The unpacked archive. The first call builds it. */
  Path home() throws Exception {
    Path home = Files.createDirectories(Checkout.root().resolve("target/releases")).resolve(commit);
    if (!Files.isDirectory(home)) {
      requireCommit(System.getenv());
      List<String> command = new ArrayList<>(List.of("bash", "-c", BUILD, "build", commit));
      command.add(home.toString());
      // Failsafe names the repository of the build that runs this test.
      String repository = System.getProperty("localRepository");
      if (repository != null) {
        command.add("-Dmaven.repo.local=" + repository);
      }
      new Program(Checkout.root(), javaHome(), command).finish(0, BUILD_TIMEOUT);
    }
    return home;
  }

  /** Skips the test if the history lacks the commit, except in CI, where that would go unseen. */
  void requireCommit(Map<String, String> environment) throws Exception {
    String lookUp = "git cat-file -e \"$0^{commit}\" 2>/dev/null && echo found || true";
    if (Program.run(Checkout.root(), "bash", "-c", lookUp, commit).contains("found")) {
      return;
    }
    String message =
        ("Compatibility with release %s cannot be tested: this checkout lacks commit %s. Use a full"
                + " clone, or run `git fetch --unshallow`.")
            .formatted(name, commit);
    if (Boolean.parseBoolean(environment.get("CI"))) {
      fail(message);
    }
    System.err.println(message);
    assumeTrue(message, false);
  }

  public Path agentJar() throws Exception {
    return home().resolve("walfeed-agent.jar");
  }

  List<Path> libraries() throws Exception {
    try (Stream<Path> jars = Files.list(home().resolve("lib"))) {
      return jars.sorted().toList();
    }
  }

  /** Runs that release's command line, checks its exit code, and returns all that it printed. */
  String walfeed(int exitCode, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(home().resolve("bin/walfeed").toString()));
    command.addAll(List.of(arguments));
    return new Program(home(), javaHome(), command).finish(exitCode, Await.TIMEOUT);
  }

  private static Map<String, String> javaHome() {
    return Map.of(
        "JAVA_HOME", System.getProperty("java.home"), "JAVA_OPTS", "-XX:TieredStopAtLevel=1");
  }

  @Override
  public String toString() {
    return name;
  }
}
