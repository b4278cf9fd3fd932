package io.walfeed.it.conformance;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A release of iotdb-session, on a class path of its own that the build has laid out. */
public enum ClientRelease {
  V2_0_1_BETA("2.0.1-beta"),
  V2_0_5("2.0.5"),
  V2_0_7("2.0.7");

  private final String version;
  private ClassLoader loader;

  ClientRelease(String version) {
    this.version = version;
  }

  /** Whether it has separate tree and table consumers. */
  boolean hasDialects() {
    return this != V2_0_1_BETA;
  }

  /** A consumer that is open and subscribed. */
  public OfficialConsumer subscribe(OfficialConsumer.Options options) throws Exception {
    OfficialConsumer consumer =
        loader()
            .loadClass(ReflectiveConsumer.class.getName())
            .asSubclass(OfficialConsumer.class)
            .getConstructor(boolean.class)
            .newInstance(hasDialects());
    try {
      consumer.open(options);
      return consumer;
    } catch (Exception e) {
      consumer.close();
      throw e;
    }
  }

  /** The jar that a class of this release comes from. */
  String jarOf(String className) throws IOException, ClassNotFoundException {
    URL jar = loader().loadClass(className).getProtectionDomain().getCodeSource().getLocation();
    return Path.of(jar.getPath()).getFileName().toString();
  }

  private synchronized ClassLoader loader() throws IOException {
    if (loader == null) {
      ClientWarnings.install();
      Path clients = Checkout.root().resolve("integration-test/target/official-clients");
      List<URL> path = new ArrayList<>();
      for (String folder : List.of(version, "libraries")) {
        try (Stream<Path> jars = Files.list(clients.resolve(folder))) {
          for (Path jar : jars.sorted().toList()) {
            path.add(jar.toUri().toURL());
          }
        }
      }
      path.add(ClientRelease.class.getProtectionDomain().getCodeSource().getLocation());
      loader = new URLClassLoader(version, path.toArray(URL[]::new), new SharedTypes());
    }
    return loader;
  }

  @Override
  public String toString() {
    return version;
  }

  /** The JDK and {@link OfficialConsumer}, and nothing else of the tests' class path. */
  private static final class SharedTypes extends ClassLoader {
    SharedTypes() {
      super(ClassLoader.getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      if (name.startsWith(OfficialConsumer.class.getName())) {
        return OfficialConsumer.class.getClassLoader().loadClass(name);
      }
      throw new ClassNotFoundException(name);
    }
  }
}
