package io.walfeed.it.conformance;

import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.official.OfficialClient;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.IotdbInstallation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A release of IoTDB's client, on a class path of its own. The build lays out the published ones.
 */
public enum ClientRelease {
  V2_0_1_BETA("2.0.1-beta"),
  V2_0_3("2.0.3"),
  V2_0_5("2.0.5"),
  V2_0_6("2.0.6"),
  V2_0_7("2.0.7"),
  /** The one in the distribution under test. */
  OF_THE_HOST("the host's"),
  /** The one in the distribution that {@code -Dwalfeed.clientHome} names, such as a 1.3. */
  OF_ANOTHER("another distribution's");

  private static final Path CLIENTS =
      Checkout.root().resolve("integration-test/target/official-clients");

  private final String version;
  private OfficialClient client;

  ClientRelease(String version) {
    this.version = version;
  }

  /** Those of this run. Without a distribution, the host's own is 2.0.1-beta. */
  static List<ClientRelease> available() {
    return Stream.of(values()).filter(one -> one.isPublished() || one.home().isPresent()).toList();
  }

  private boolean isPublished() {
    return this != OF_THE_HOST && this != OF_ANOTHER;
  }

  private Optional<Path> home() {
    return this == OF_THE_HOST
        ? Host.IOTDB.home()
        : Optional.ofNullable(System.getProperty("walfeed.clientHome"))
            .flatMap(home -> IotdbInstallation.at(Path.of(home)).home());
  }

  /** Where its consumers must have been loaded from. */
  Path folder() {
    return isPublished() ? CLIENTS.resolve(version) : home().orElseThrow().resolve("lib");
  }

  public synchronized OfficialClient client() {
    if (client == null) {
      ClientWarnings.install();
      List<Path> jars = new ArrayList<>(OfficialClient.withoutLogging(Disk.files(folder())));
      if (isPublished()) {
        jars.addAll(Disk.files(CLIENTS.resolve("libraries")));
      }
      jars.addAll(Disk.files(CLIENTS.resolve("logging")));
      client = OfficialClient.isolated(version, jars);
    }
    return client;
  }

  @Override
  public String toString() {
    return version;
  }
}
