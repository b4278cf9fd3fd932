package io.walfeed.sandbox;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds what the build has made, starting from where this class was loaded. */
public final class Checkout {
  private Checkout() {}

  /** The folder that holds the top pom.xml. */
  public static Path root() {
    Path loadedFrom;
    try {
      loadedFrom =
          Path.of(Checkout.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    } catch (URISyntaxException e) {
      throw new SandboxException("Cannot locate the checkout", e);
    }
    for (Path dir = loadedFrom; dir != null; dir = dir.getParent()) {
      if (Files.exists(dir.resolve("integration-test/pom.xml"))) {
        return dir;
      }
    }
    throw new SandboxException(loadedFrom + " is not inside a Walfeed checkout");
  }

  public static Path agentJar() {
    return root().resolve("iotdb-core/datanode/target/walfeed-agent.jar");
  }

  /** The jars of a stock IoTDB, and none of ours. */
  public static String hostClassPath() {
    try {
      return Files.readString(root().resolve("integration-test/host/target/classpath.txt")).strip();
    } catch (IOException e) {
      throw new SandboxException("IoTDB's jars are not resolved; run `mvn package` first", e);
    }
  }

  /** The launcher of the running JVM. */
  public static Path java() {
    return Path.of(System.getProperty("java.home"), "bin", "java");
  }
}
