package io.walfeed.cli.install;

import io.walfeed.host.HostCheck;
import io.walfeed.wal.WalEntry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/**
 * An agent jar.
 *
 * @param hostCheck the check that this agent makes of a DataNode's jars when it starts
 */
record AgentJar(Path path, String version, Function<List<Path>, HostCheck> hostCheck) {
  static final String FILE_NAME = "walfeed-agent.jar";

  /** The one that came with this command line. */
  static AgentJar bundled() throws IOException {
    try {
      Path code =
          Path.of(WalEntry.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      return read(Files.isDirectory(code) ? code.resolveSibling(FILE_NAME) : code);
    } catch (URISyntaxException e) {
      throw new IOException("Cannot locate the agent jar: " + e.getMessage(), e);
    }
  }

  private static AgentJar read(Path path) throws IOException {
    try (JarFile jar = new JarFile(path.toFile())) {
      Manifest manifest = jar.getManifest();
      Attributes entries = manifest == null ? new Attributes() : manifest.getMainAttributes();
      String version = entries.getValue(Attributes.Name.IMPLEMENTATION_VERSION);
      if (version == null || entries.getValue("Premain-Class") == null) {
        throw new InstallException(path + " is not Walfeed's agent. Unpack the release again.");
      }
      return new AgentJar(path, version, jars -> checkWith(path, jars));
    }
  }

  /**
   * Runs the jar's own {@link HostCheck}, which must see only the jar's classes. This command line
   * has other copies of some, which use libraries that the jar has under other names.
   */
  private static HostCheck checkWith(Path agent, List<Path> jars) {
    try (URLClassLoader loader =
        new URLClassLoader(new URL[] {agent.toUri().toURL()}, new JdkAndLogging())) {
      Class<?> type = loader.loadClass(HostCheck.class.getName());
      Object check = type.getMethod("of", List.class).invoke(null, jars);
      return new HostCheck(
          (String) type.getMethod("release").invoke(check),
          (String) type.getMethod("misfit").invoke(check));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    } catch (ReflectiveOperationException e) {
      if (e.getCause() instanceof RuntimeException thrown) {
        throw thrown;
      }
      throw new IllegalStateException("cannot run the check in " + agent, e);
    }
  }

  /** Supplies the JDK and SLF4J, which the agent otherwise gets from the DataNode. */
  private static final class JdkAndLogging extends ClassLoader {
    JdkAndLogging() {
      super(getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      if (!name.startsWith("org.slf4j.")) {
        throw new ClassNotFoundException(name);
      }
      return AgentJar.class.getClassLoader().loadClass(name);
    }
  }
}
