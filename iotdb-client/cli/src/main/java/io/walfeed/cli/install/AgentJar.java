package io.walfeed.cli.install;

import io.walfeed.wal.WalEntry;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** An agent jar, and what its manifest says about it. */
record AgentJar(Path path, String version, List<String> supportedReleases) {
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

  static AgentJar read(Path path) throws IOException {
    try (JarFile jar = new JarFile(path.toFile())) {
      Manifest manifest = jar.getManifest();
      Attributes entries = manifest == null ? new Attributes() : manifest.getMainAttributes();
      String version = entries.getValue(Attributes.Name.IMPLEMENTATION_VERSION);
      String releases = entries.getValue("IoTDB-Releases");
      if (version == null || releases == null) {
        throw new InstallException(path + " is not Walfeed's agent. Unpack the release again.");
      }
      return new AgentJar(path, version, List.of(releases.trim().split("\\s+")));
    }
  }
}
