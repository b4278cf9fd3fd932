package io.walfeed.sandbox;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.jspecify.annotations.Nullable;

/**
 * The jars of one stock IoTDB, which are only ever read, and what that IoTDB can do.
 *
 * <p>The answers come from its class files. Vendors' version strings say little, and a test that
 * asked the agent would agree with the agent's mistakes.
 */
public final class IotdbInstallation {
  /** The system property that names an unpacked distribution for every new sandbox. */
  public static final String HOME_PROPERTY = "walfeed.iotdbHome";

  static final String DATA_NODE = "org.apache.iotdb.db.service.DataNode";
  static final String CONFIG_NODE = "org.apache.iotdb.confignode.service.ConfigNode";
  static final String SUBSCRIPTION_SETTING = "subscription_enabled";

  private static final Map<String, IotdbInstallation> KNOWN = new ConcurrentHashMap<>();

  /** Whether IoTDB serves its own {@code live} and {@code snapshot} topics. */
  public enum StockTopics {
    ALWAYS,
    /** Only after {@link Sandbox.Builder#stockTopics}. */
    BY_SETTING,
    NEVER
  }

  private final @Nullable Path home;
  private final List<Path> jars;
  private final Map<String, Optional<String>> classFiles = new ConcurrentHashMap<>();

  private IotdbInstallation(@Nullable Path home, List<Path> jars) {
    this.home = home;
    this.jars = jars;
  }

  /** The one that {@link #HOME_PROPERTY} names, or else {@link #ofTheBuild}. */
  public static IotdbInstallation chosen() {
    String home = System.getProperty(HOME_PROPERTY, "");
    return home.isEmpty() ? ofTheBuild() : at(Path.of(home));
  }

  /** The release that Walfeed is compiled against, as Maven has resolved it. */
  public static IotdbInstallation ofTheBuild() {
    return KNOWN.computeIfAbsent(
        "",
        unused ->
            new IotdbInstallation(
                null,
                Stream.of(Checkout.hostClassPath().split(File.pathSeparator))
                    .map(Path::of)
                    .toList()));
  }

  /** The distribution that is unpacked in {@code home}. */
  public static IotdbInstallation at(Path home) {
    Path absolute = home.toAbsolutePath().normalize();
    return KNOWN.computeIfAbsent(absolute.toString(), unused -> read(absolute));
  }

  private static IotdbInstallation read(Path home) {
    Path lib = home.resolve("lib");
    if (!Files.isDirectory(lib)) {
      String reason =
          Files.isDirectory(home)
              ? "it has no folder lib"
              : Files.exists(home) ? "it is a file; unpack it first" : "it does not exist";
      throw notADistribution(home, reason);
    }
    IotdbInstallation found;
    try (Stream<Path> files = Files.list(lib)) {
      found =
          new IotdbInstallation(
              home, files.filter(file -> file.toString().endsWith(".jar")).sorted().toList());
    } catch (IOException e) {
      throw new SandboxException("Cannot list " + lib, e);
    }
    for (String main : List.of(DATA_NODE, CONFIG_NODE)) {
      if (!found.hasClass(main)) {
        throw notADistribution(home, "no jar in its folder lib has " + main);
      }
    }
    return found;
  }

  private static SandboxException notADistribution(Path home, String reason) {
    return new SandboxException(home + " is not an unpacked IoTDB distribution: " + reason);
  }

  /** Where it is unpacked. {@link #ofTheBuild} has no such folder. */
  public Optional<Path> home() {
    return Optional.ofNullable(home);
  }

  public List<Path> jars() {
    return jars;
  }

  public String classPath() {
    return jars.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
  }

  public boolean hasTableModel() {
    return hasClass("org.apache.iotdb.commons.schema.table.TsTable");
  }

  /** Whether the ATTRIBUTE columns of a table insert reach the WAL. */
  public boolean logsAttributes() {
    return hasTableModel()
        && !mentions(
            "org.apache.iotdb.db.queryengine.plan.statement.crud.InsertBaseStatement",
            "removeAttributeColumns");
  }

  public boolean hasTablePrivileges() {
    return mentions("org.apache.iotdb.db.auth.AuthorityChecker", "checkTablePermission");
  }

  public StockTopics stockTopics() {
    if (!mentions(
        "org.apache.iotdb.commons.subscription.config.SubscriptionConfig",
        "getSubscriptionEnabled")) {
      return StockTopics.ALWAYS;
    }
    return mentions("org.apache.iotdb.commons.conf.CommonDescriptor", SUBSCRIPTION_SETTING)
        ? StockTopics.BY_SETTING
        : StockTopics.NEVER;
  }

  /** Whether its tree-dialect SQL has the statement with this name in IoTDB's grammar. */
  public boolean hasStatement(String rule) {
    return hasClass("org.apache.iotdb.db.qp.sql.IoTDBSqlParser$" + rule + "Context");
  }

  public boolean hasClass(String name) {
    return classFile(name).isPresent();
  }

  /** Whether the class exists and holds that ASCII text: a member's name, or a constant. */
  public boolean mentions(String className, String text) {
    return classFile(className).filter(bytes -> bytes.contains(text)).isPresent();
  }

  private Optional<String> classFile(String name) {
    return classFiles.computeIfAbsent(name.replace('.', '/') + ".class", this::find);
  }

  private Optional<String> find(String entryName) {
    for (Path jar : jars) {
      try (ZipFile zip = new ZipFile(jar.toFile())) {
        ZipEntry entry = zip.getEntry(entryName);
        if (entry != null) {
          return Optional.of(new String(zip.getInputStream(entry).readAllBytes(), ISO_8859_1));
        }
      } catch (IOException e) {
        throw new SandboxException("Cannot read " + jar, e);
      }
    }
    return Optional.empty();
  }

  @Override
  public String toString() {
    return home == null ? "the build's IoTDB" : home.toString();
  }
}
