package io.walfeed.it.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.ClassArchive;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.rules.ExternalResource;

/**
 * A sandbox that one test class may kill and reconfigure. Its heap is small, it has two WAL
 * folders, and its host rolls and deletes WAL files within moments.
 */
final class FaultSandbox extends ExternalResource implements Supplier<Sandbox> {
  static final String PREFIX = "subscription_consensus_";
  static final int WAL_FILE_BYTES = 256 << 10;
  private static final List<String> DISKS = List.of("disk1", "disk2");

  private final String name;
  private Path disks = Path.of("");
  private Sandbox sandbox;
  private Map<String, String> overrides = Map.of();

  FaultSandbox(String name) {
    this.name = name;
  }

  @Override
  public Sandbox get() {
    return sandbox;
  }

  DataNode node() {
    return sandbox.dataNode();
  }

  /** Flags for a JVM that lives for seconds. */
  static List<String> jvmFlags() {
    return List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", ClassArchive.jvmFlag());
  }

  /** Before the first start, puts the WAL folders elsewhere than in the node's own. */
  void keepWalIn(Path folder) {
    disks = folder;
  }

  WalfeedAdmin admin() {
    return WalfeedAdmin.connect(
        Source.of(Sandbox.HOST + ":" + sandbox.port(), Sandbox.USER, Sandbox.PASSWORD));
  }

  /** What {@code walfeed group reset --to end --execute} does. */
  void resetToEnd(String topic, String group) {
    try (WalfeedAdmin admin = admin()) {
      admin.reset(topic, group, SeekTarget.end());
    }
  }

  /** Leaves the node running with these settings in place of the last call's. */
  void runWith(Map<String, String> settings) {
    if (sandbox == null) {
      Sandbox.Builder builder =
          SharedSandbox.builder(name)
              .heap("512m")
              .set("dn_wal_dirs", disks.resolve("disk1/wal") + "," + disks.resolve("disk2/wal"))
              .set("wal_file_size_threshold_in_byte", Integer.toString(WAL_FILE_BYTES))
              .set("delete_wal_files_period_in_ms", "500");
      jvmFlags().forEach(builder::jvmFlag);
      settings.forEach(builder::set);
      sandbox = builder.start();
    } else if (!settings.equals(overrides)) {
      node().stop();
      overrides.keySet().forEach(node()::unset);
      settings.forEach(node()::set);
    }
    overrides = settings;
    node().start();
  }

  /** The agent's files of a database, oldest first. */
  List<Path> retained(String database) {
    return walFiles("walfeed", database)
        .sorted(Comparator.comparingLong(FaultSandbox::version))
        .toList();
  }

  long retainedBytes(String database) {
    return retained(database).stream().mapToLong(file -> file.toFile().length()).sum();
  }

  /** The host's own files of a database. */
  List<Path> hostWal(String database) {
    return walFiles("wal", database).toList();
  }

  List<Path> progressFiles() {
    return Disk.files(node().systemDir().resolve("walfeed/progress"));
  }

  /** Waits until the group's commits are in its progress file, and so outlast a kill. */
  void awaitSavedProgress(String topic, String group) throws Exception {
    Source source = Source.of(Sandbox.HOST + ":" + node().port(), Sandbox.USER, Sandbox.PASSWORD);
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      Await.untilAsserted(
          () -> {
            String saved = "";
            for (Path file : progressFiles()) {
              String text = Files.readString(file, ISO_8859_1);
              saved = text.contains(group) && file.toString().endsWith(".progress") ? text : saved;
            }
            for (TopicInfo.Range range : admin.describe(topic, group).streams()) {
              long[] at = range.committed().sortKey();
              boolean unwritten = range.beginning().equals(range.end());
              String json =
                  "{\"file\":%d,\"offset\":%d,\"item\":%d}".formatted(at[0], at[1], at[2]);
              assertTrue(json + " is not in " + saved, unwritten || saved.contains(json));
            }
          });
    }
  }

  private Stream<Path> walFiles(String folder, String database) {
    return DISKS.stream()
        .flatMap(
            disk -> Disk.files(node().dir().resolve(disks).resolve(disk).resolve(folder)).stream())
        .filter(file -> file.toString().endsWith(".wal"))
        .filter(file -> file.getParent().getFileName().toString().startsWith(database + "-"));
  }

  private static long version(Path retained) {
    return Long.parseLong(retained.getFileName().toString().replace(".wal", ""));
  }

  @Override
  protected void after() {
    if (sandbox != null) {
      sandbox.close();
    }
  }
}
