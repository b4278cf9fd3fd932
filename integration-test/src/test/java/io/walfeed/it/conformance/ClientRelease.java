package io.walfeed.it.conformance;

import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.official.OfficialClient;
import io.walfeed.sandbox.Checkout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
  OF_THE_HOST("the host's");

  private static final Path CLIENTS =
      Checkout.root().resolve("integration-test/target/official-clients");

  private final String version;
  private OfficialClient client;

  ClientRelease(String version) {
    this.version = version;
  }

  /** Without a distribution, the host's own is 2.0.1-beta. */
  static List<ClientRelease> distinct() {
    return Stream.of(values())
        .filter(release -> release != OF_THE_HOST || Host.IOTDB.home().isPresent())
        .toList();
  }

  /** Where its consumers must have been loaded from. */
  Path folder() {
    return this == OF_THE_HOST
        ? Host.IOTDB.home().orElseThrow().resolve("lib")
        : CLIENTS.resolve(version);
  }

  public synchronized OfficialClient client() {
    if (client == null) {
      ClientWarnings.install();
      List<Path> jars = new ArrayList<>();
      if (this == OF_THE_HOST) {
        jars.addAll(OfficialClient.withoutLogging(Host.IOTDB.jars()));
      } else {
        jars.addAll(Disk.files(folder()));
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
