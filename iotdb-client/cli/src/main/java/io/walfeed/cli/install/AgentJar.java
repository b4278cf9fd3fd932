package io.walfeed.cli.install;

import io.walfeed.host.HostCheck;
import io.walfeed.wal.WalEntry;
import java.io.IOException;
import java.net.URISyntaxException;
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

  /** The one on this command line's class path, so that {@link HostCheck} is its own. */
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
      return new AgentJar(path, version, HostCheck::of);
    }
  }
}
