package io.walfeed.cli.install;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * An unpacked IoTDB. Every check comes before the first change, each file is replaced atomically,
 * and a script never names a jar that is not there.
 */
public final class Distribution {
  private static final String SERVER_PREFIX = "iotdb-server-";

  private final Path home;

  public Distribution(Path home) throws InstallException {
    this.home = home.toAbsolutePath().normalize();
    if (!Files.isDirectory(home)) {
      throw new InstallException(
          this.home + " is not a folder. Give the one that holds IoTDB's conf and lib.");
    }
    if (scripts().isEmpty()) {
      throw new InstallException(
          this.home + " has no conf/datanode-env.sh. Give the folder that holds conf and lib.");
    }
  }

  /** Outside lib, which the ConfigNode and IoTDB's tools put on their class paths. */
  Path agentJar() {
    return home.resolve("ext").resolve("walfeed").resolve(AgentJar.FILE_NAME);
  }

  /** Installs the agent that came with this command line, and returns the files that changed. */
  public List<Path> install() throws IOException {
    return install(AgentJar.bundled());
  }

  List<Path> install(AgentJar agent) throws IOException {
    checkRelease(agent);
    if (home.toString().matches(".*[=\"].*")) {
      throw new InstallException(
          "Java cannot load an agent from a path with = or \" in it. Rename " + home + ".");
    }
    Map<Path, byte[]> contents = new LinkedHashMap<>();
    contents.put(agentJar(), Files.readAllBytes(agent.path()));
    for (EnvScript script : scripts()) {
      contents.put(path(script), script.withAgent(read(script)).getBytes(ISO_8859_1));
    }
    for (Path folder : List.of(home.resolve("ext"), home.resolve("ext").resolve("walfeed"))) {
      if (!Files.isDirectory(folder)) {
        setPermissions(Files.createDirectory(folder), "rwxr-xr-x");
      }
    }
    return write(contents);
  }

  /** Returns the files that changed. Any release will do: IoTDB may have been upgraded since. */
  public List<Path> uninstall() throws IOException {
    Map<Path, byte[]> contents = new LinkedHashMap<>();
    for (EnvScript script : scripts()) {
      String stock = script.withoutAgent(read(script));
      script.checkNotLoadedByHand(stock);
      contents.put(path(script), stock.getBytes(ISO_8859_1));
    }
    List<Path> changed = write(contents);
    if (Files.deleteIfExists(agentJar())) {
      changed.add(agentJar());
      deleteIfEmpty(home.resolve("ext").resolve("walfeed"));
      deleteIfEmpty(home.resolve("ext"));
    }
    return changed;
  }

  private void checkRelease(AgentJar agent) throws IOException {
    Path lib = home.resolve("lib");
    TreeSet<String> releases = new TreeSet<>();
    if (Files.isDirectory(lib)) {
      try (DirectoryStream<Path> jars = Files.newDirectoryStream(lib, "*.jar")) {
        for (Path jar : jars) {
          String name = jar.getFileName().toString();
          if (name.startsWith("walfeed-agent")) {
            throw new InstallException(
                jar + " would hide the installed agent. Remove it from lib and try again.");
          }
          if (name.startsWith(SERVER_PREFIX)) {
            releases.add(name.substring(SERVER_PREFIX.length(), name.length() - ".jar".length()));
          }
        }
      }
    }
    if (releases.isEmpty()) {
      throw new InstallException(
          lib + " has no iotdb-server jar. Give the folder of an IoTDB that runs a DataNode.");
    }
    if (releases.size() > 1) {
      throw new InstallException(
          lib + " mixes IoTDB " + String.join(" and ", releases) + ". Leave one release there.");
    }
    if (!agent.supportedReleases().contains(releases.first())) {
      throw new InstallException(
          "%s is IoTDB %s, and Walfeed %s supports only %s. Nothing was changed."
              .formatted(
                  home,
                  releases.first(),
                  agent.version(),
                  String.join(", ", agent.supportedReleases())));
    }
  }

  private List<EnvScript> scripts() {
    return Stream.of(EnvScript.values()).filter(s -> Files.isRegularFile(path(s))).toList();
  }

  private Path path(EnvScript script) {
    return home.resolve("conf").resolve(script.fileName());
  }

  /** Latin-1 maps bytes to characters one to one, so any encoding survives. */
  private String read(EnvScript script) throws IOException {
    return Files.readString(path(script), ISO_8859_1);
  }

  /** Writes all beside their places first, so that a full disk or a denial changes nothing. */
  private static List<Path> write(Map<Path, byte[]> contents) throws IOException {
    List<Path> changed = new ArrayList<>();
    Map<Path, Path> staged = new LinkedHashMap<>();
    try {
      for (Map.Entry<Path, byte[]> content : contents.entrySet()) {
        Path file = content.getKey();
        boolean exists = Files.exists(file);
        if (exists && Arrays.equals(Files.readAllBytes(file), content.getValue())) {
          continue;
        }
        Path target = exists ? file.toRealPath() : file;
        Path temporary =
            Files.createTempFile(requireNonNull(target.getParent()), ".walfeed", ".tmp");
        staged.put(temporary, target);
        Files.write(temporary, content.getValue());
        try (FileChannel channel = FileChannel.open(temporary, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
        if (exists) {
          copyOwnership(target, temporary);
        } else {
          setPermissions(temporary, "rw-r--r--");
        }
        changed.add(file);
      }
      for (Map.Entry<Path, Path> move : staged.entrySet()) {
        Files.move(move.getKey(), move.getValue(), ATOMIC_MOVE);
      }
      return changed;
    } finally {
      for (Path temporary : staged.keySet()) {
        Files.deleteIfExists(temporary);
      }
    }
  }

  private static void copyOwnership(Path from, Path to) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(to, PosixFileAttributeView.class);
    if (view != null) {
      PosixFileAttributes wanted = Files.readAttributes(from, PosixFileAttributes.class);
      PosixFileAttributes now = view.readAttributes();
      if (!now.group().equals(wanted.group())) {
        view.setGroup(wanted.group());
      }
      if (!now.owner().equals(wanted.owner())) {
        view.setOwner(wanted.owner());
      }
      view.setPermissions(wanted.permissions());
    }
  }

  /** Whatever the umask: the DataNode may run as another user. */
  private static void setPermissions(Path path, String permissions) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(path, PosixFileAttributeView.class);
    if (view != null) {
      view.setPermissions(PosixFilePermissions.fromString(permissions));
    }
  }

  private static void deleteIfEmpty(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      if (Files.isSymbolicLink(folder) || entries.findAny().isPresent()) {
        return;
      }
    }
    Files.delete(folder);
  }
}
