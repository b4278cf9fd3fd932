package io.walfeed.official;

import io.walfeed.sandbox.IotdbInstallation;
import java.io.UncheckedIOException;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One release of IoTDB's own client library. Its classes are used by name only. */
public final class OfficialClient {
  static final String CONSUMERS = "org.apache.iotdb.session.subscription.consumer.";

  private static final Map<IotdbInstallation, OfficialClient> OF_HOSTS = new ConcurrentHashMap<>();

  private final ClassLoader loader;

  private OfficialClient(ClassLoader loader) {
    this.loader = loader;
  }

  /** The client that comes with that IoTDB. The build's own is on this class path already. */
  public static OfficialClient of(IotdbInstallation host) {
    return OF_HOSTS.computeIfAbsent(
        host,
        unused ->
            host.home().isEmpty()
                ? new OfficialClient(OfficialClient.class.getClassLoader())
                : isolated(host.toString(), withoutLogging(host.jars())));
  }

  /** The client in these jars. It sees nothing of this class path but SLF4J, if it brings none. */
  public static OfficialClient isolated(String name, List<Path> jars) {
    return new OfficialClient(new Isolated(name, jars));
  }

  /** A distribution's Logback has no configuration here, and would print all of its debug log. */
  public static List<Path> withoutLogging(List<Path> jars) {
    return jars.stream()
        .filter(jar -> !jar.toFile().getName().matches("(logback|slf4j)-.*"))
        .toList();
  }

  /** Whether it has separate consumers for tree topics and table topics. */
  public boolean hasDialects() {
    return has(CONSUMERS + "table.SubscriptionTablePullConsumer");
  }

  /** Whether it knows the table model, which 1.3's does not. */
  public boolean hasTables() {
    return has("org.apache.iotdb.session.TableSession");
  }

  private boolean has(String className) {
    return loader.getResource(className.replace('.', '/') + ".class") != null;
  }

  /** A consumer that logs in as root to the DataNode on this port of the sandbox's address. */
  public OfficialConsumer.Builder consumer(int port) {
    return new OfficialConsumer.Builder(this, port);
  }

  /** The jar that its consumers come from. */
  public Path jar() {
    URL jar = load(CONSUMERS + "AckStrategy").getProtectionDomain().getCodeSource().getLocation();
    return Path.of(URI.create(jar.toString()));
  }

  Class<?> load(String className) {
    try {
      return loader.loadClass(className);
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(loader.getName() + " has no consumer class " + className, e);
    }
  }

  private static final class Isolated extends URLClassLoader {
    Isolated(String name, List<Path> jars) {
      super(name, jars.stream().map(Isolated::url).toArray(URL[]::new), getPlatformClassLoader());
    }

    private static URL url(Path jar) {
      try {
        return jar.toUri().toURL();
      } catch (MalformedURLException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      boolean shared =
          name.startsWith("org.slf4j.") && findResource("org/slf4j/Logger.class") == null;
      return shared ? Isolated.class.getClassLoader().loadClass(name) : super.findClass(name);
    }
  }
}
