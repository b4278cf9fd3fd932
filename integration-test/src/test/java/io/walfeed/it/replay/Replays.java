package io.walfeed.it.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.cli.WalfeedCommand;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * The commands {@code replay} and {@code verify}, for one topic and one target.
 *
 * @param user an IoTDB user with root's password, which is the commands' default
 */
record Replays(Iotdb iotdb, String topic, String target, String user) {
  private static final Map<String, String> USER_OF_TOPIC = new ConcurrentHashMap<>();

  /** As a user with exactly the grants that the manual names. A topic has one such user. */
  Replays(Iotdb iotdb, String topic, String target) throws Exception {
    this(iotdb, topic, target, leastPrivilegedUser(iotdb, topic));
  }

  private static String leastPrivilegedUser(Iotdb iotdb, String topic) throws Exception {
    String user = USER_OF_TOPIC.get(topic);
    if (user == null) {
      user = newUser(iotdb);
      USER_OF_TOPIC.put(topic, user);
      iotdb.closeLater(() -> USER_OF_TOPIC.remove(topic));
      grant(iotdb, topic, user);
    }
    return user;
  }

  /** Creates a user without any grant. */
  static String newUser(Iotdb iotdb) throws Exception {
    String user = Names.unique("replay");
    iotdb.treeSql("CREATE USER " + user + " '" + Sandbox.PASSWORD + "'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    return user;
  }

  /** Whether IoTDB shows a user only the TTLs at or below the user's grants. */
  static boolean hostHidesTtls() {
    return Host.IOTDB.mentions(
        "org.apache.iotdb.db.queryengine.plan.relational.security.TreeAccessCheckVisitor",
        "visitShowTTL");
  }

  /** Grants nothing for a topic that does not exist. */
  private static void grant(Iotdb iotdb, String topic, String user) throws Exception {
    TopicInfo info;
    try (WalfeedAdmin admin = admin(iotdb)) {
      info = admin.describe(topic);
    } catch (WalfeedException e) {
      assertEquals(e.getMessage(), WalfeedException.Kind.UNKNOWN_TOPIC, e.kind());
      return;
    }
    if (info.tableModel()) {
      if (Host.IOTDB.hasTablePrivileges()) {
        String database = info.attributes().get("database");
        iotdb.tableSql("GRANT SELECT ON DATABASE " + database + " TO USER " + user);
      }
      return;
    }
    String prefix = info.attributes().get("pattern");
    String path = prefix == null ? info.attributes().getOrDefault("path", "root.**") : prefix + "*";
    String covering = path.replaceFirst("\\.[^.*]*\\*.*", ".**");
    iotdb.treeSql("GRANT READ_DATA, READ_SCHEMA ON " + covering + " TO USER " + user);
    if (hostHidesTtls()) {
      iotdb.treeSql("GRANT READ_SCHEMA ON root.** TO USER " + user);
    }
  }

  /** As root. */
  WalfeedAdmin admin() {
    return admin(iotdb);
  }

  private static WalfeedAdmin admin(Iotdb iotdb) {
    return WalfeedAdmin.connect(Source.of(source(iotdb), Sandbox.USER, Sandbox.PASSWORD));
  }

  boolean hasGroup() {
    try (WalfeedAdmin admin = admin()) {
      return admin.status().groups().stream().anyMatch(group -> group.topic().equals(topic));
    }
  }

  void deleteGroup() {
    try (WalfeedAdmin admin = admin()) {
      admin.deleteGroup(topic, topic);
    }
  }

  /**
   * Stores for every replay of the target what a notice for all of a database or table would. Its
   * next run carries that out.
   *
   * @param table empty in the tree model
   */
  void orderRepair(Database db, String database, String table) throws SQLException {
    String paths = table.isEmpty() ? "[\"" + database + ".**\"]" : "[]";
    db.execute(
        """
        INSERT INTO _walfeed.copies
        SELECT id, 'SUSPECT', '%1$s', '%2$s', '{}', %4$d, %5$d, 0, '\\x01'::bytea || convert_to(
          '{"paths": %3$s, "erasable": [{"paths": %3$s, "tags": [], "columns": [],
            "startTime": %4$d, "endTime": %5$d, "times": []}]}', 'UTF8')
        FROM _walfeed.replays
        """
            .formatted(database, table, paths, Long.MIN_VALUE, Long.MAX_VALUE));
  }

  /** A copy of a target, which no replay may be using. */
  record Backup(Database db, String copy) {
    void restore() throws SQLException {
      copyDatabase(copy, db.name());
    }
  }

  static Backup backUp(Database db) throws SQLException {
    String copy = Names.unique("backup");
    copyDatabase(db.name(), copy);
    return new Backup(db, copy);
  }

  private static void copyDatabase(String from, String to) throws SQLException {
    try (Connection server = SharedPostgres.get().connect("postgres");
        Statement statement = server.createStatement()) {
      statement.execute(
          "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + from + "'");
      statement.execute("DROP DATABASE IF EXISTS " + to + " WITH (FORCE)");
      statement.execute("CREATE DATABASE " + to + " TEMPLATE " + from);
    }
  }

  /** As the replay's user. */
  Source source() {
    return Source.of(source(iotdb), user, Sandbox.PASSWORD);
  }

  private static String source(Iotdb iotdb) {
    return Sandbox.HOST + ":" + iotdb.port();
  }

  private List<String> arguments(String command, String... flags) {
    List<String> arguments = new ArrayList<>(List.of(command.split(" ")));
    if (!Set.of("replays status", "rejects list", "rejects discard").contains(command)) {
      arguments.addAll(List.of("--source", source(iotdb), "--user", user));
    }
    arguments.addAll(List.of("--topic", topic, "--target", target));
    arguments.addAll(List.of(flags));
    return arguments;
  }

  /** Runs in this JVM, checks the exit code, and returns all that it printed. */
  String run(int expectedCode, String command, String... flags) throws Exception {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    String[] arguments = arguments(command, flags).toArray(String[]::new);
    Integer code =
        CompletableFuture.supplyAsync(() -> WalfeedCommand.run(Map.of(), out, out, arguments))
            .completeOnTimeout(null, Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS)
            .get();
    assertEquals(out.toString(UTF_8), (Integer) expectedCode, code);
    return out.toString(UTF_8);
  }

  String catchUp(String... flags) throws Exception {
    List<String> all = new ArrayList<>(List.of(flags));
    all.add("--until-caught-up");
    return run(0, "replay", all.toArray(String[]::new));
  }

  void assertEqual(long points, String... flags) throws Exception {
    String printed = run(0, "verify", flags);
    assertTrue(printed, printed.replace(",", "").startsWith("Equal: " + points + " points"));
  }

  /** Starts a replay in a process of its own, which ends with the test at the latest. */
  Child start(String... flags) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Checkout.java().toString(),
                "-Xmx256m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                WalfeedCommand.class.getName()));
    command.addAll(arguments("replay", flags));
    Path log = Files.createTempFile("replay", ".log");
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    return iotdb.closeLater(new Child(process, log));
  }

  /** A replay's process. */
  record Child(Process process, Path log) implements AutoCloseable {
    String output() throws IOException {
      return Files.readString(log);
    }

    void awaitOutput(String text) throws Exception {
      Await.until("the replay prints " + text, () -> isAlive() && output().contains(text));
    }

    /** Never false: a replay that has ended fails the test, with what it printed. */
    boolean isAlive() throws IOException {
      assertTrue(output(), process.isAlive());
      return true;
    }

    /** Sends SIGKILL. */
    void kill() throws Exception {
      isAlive();
      process.destroyForcibly().waitFor();
    }

    /** Sends SIGTERM, which the JVM treats as it does Ctrl-C. */
    void stopCleanly() throws Exception {
      isAlive();
      process.destroy();
      assertTrue(process.waitFor(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
      assertEquals(output(), 0, process.exitValue());
    }

    @Override
    public void close() throws Exception {
      process.destroyForcibly().waitFor();
      Files.delete(log);
    }
  }
}
