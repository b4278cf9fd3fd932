package io.walfeed.host;

import io.walfeed.host.weave.HostClasses;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.host.weave.HostProfile;
import io.walfeed.host.weave.LinkCheck;
import io.walfeed.host.weave.UnsupportedHostException;
import io.walfeed.host.weave.Weaver;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import net.bytebuddy.dynamic.ClassFileLocator;
import org.jspecify.annotations.Nullable;

/**
 * Whether the agent fits a distribution of IoTDB, by the check that it makes when a DataNode
 * starts. It reads class files, and runs none of them.
 *
 * @param release as the jars name it
 * @param misfit why the agent would stay off, in one line. Null if it fits.
 */
public record HostCheck(String release, @Nullable String misfit) {
  /** A class whose jar names the release. */
  static final String VERSIONED_CLASS = "org.apache.iotdb.commons.conf.IoTDBConstant";

  static final String UNKNOWN_RELEASE = "of unknown release";

  /**
   * Checks a DataNode's class path.
   *
   * @throws UncheckedIOException naming a jar that cannot be read
   */
  public static HostCheck of(List<Path> jars) {
    List<ClassFileLocator> locators = new ArrayList<>(List.of(new OwnClasses()));
    String release = null;
    try {
      for (Path path : jars) {
        JarFile jar = open(path);
        locators.add(
            new ClassFileLocator.ForJarFile(jar) {
              @Override
              public void close() throws IOException {
                jar.close();
              }
            });
        release = release == null ? releaseOf(jar) : release;
      }
      String misfit = misfit(new HostClasses(new ClassFileLocator.Compound(locators)));
      return new HostCheck(Objects.requireNonNullElse(release, UNKNOWN_RELEASE), misfit);
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    } finally {
      closeAll(locators);
    }
  }

  static @Nullable String misfit(HostClasses host) {
    try {
      weaverFor(host, HostProfile.of(host));
      return null;
    } catch (UnsupportedHostException e) {
      return e.getMessage();
    }
  }

  /** Checks all that the agent needs of IoTDB. Throws {@link UnsupportedHostException}. */
  static Weaver weaverFor(HostClasses host, HostProfile profile) {
    Hooks.fieldsRead(profile)
        .forEach((type, names) -> names.forEach(name -> host.requireField(type, name)));
    HostMethod.requireAll(host, profile);
    LinkCheck.run(host, Agent.class.getName(), Hooks.unusedClasses(profile));
    return Weaver.prepare(Hooks.of(profile), Hooks.FOLLOWER_FIELD, host);
  }

  private static JarFile open(Path path) throws IOException {
    try {
      return new JarFile(path.toFile());
    } catch (IOException e) {
      throw new IOException("cannot read " + path + ": " + e.getMessage(), e);
    }
  }

  private static @Nullable String releaseOf(JarFile jar) throws IOException {
    if (jar.getEntry(VERSIONED_CLASS.replace('.', '/') + ".class") == null) {
      return null;
    }
    Manifest manifest = jar.getManifest();
    return manifest == null
        ? null
        : manifest.getMainAttributes().getValue(Attributes.Name.IMPLEMENTATION_VERSION);
  }

  private static void closeAll(List<ClassFileLocator> locators) {
    try {
      new ClassFileLocator.Compound(locators).close();
    } catch (IOException e) {
      // The jars were only read, so nothing is lost.
    }
  }

  /**
   * Finds only the agent's own classes. The caller's class path also has IoTDB's client, whose
   * classes must not be taken for the DataNode's.
   */
  private static final class OwnClasses implements ClassFileLocator {
    private final ClassFileLocator all = ForClassLoader.of(HostCheck.class.getClassLoader());

    @Override
    public Resolution locate(String name) throws IOException {
      return LinkCheck.isBundled(name) ? all.locate(name) : new Resolution.Illegal(name);
    }

    @Override
    public void close() {}
  }
}
