package io.walfeed.it.support;

import io.walfeed.official.OfficialClient;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.junit.rules.ExternalResource;
import org.slf4j.LoggerFactory;

/**
 * A test's hold on a sandbox: sessions, and databases, topics and consumers with unique names. All
 * of them are removed after the test, newest first.
 */
public final class Iotdb extends ExternalResource {
  private final Supplier<Sandbox> sandbox;
  private final Deque<AutoCloseable> cleanups = new ArrayDeque<>();
  private final Set<String> tableTopics = new HashSet<>();
  private Session tree;
  private Session table;

  /** On the shared sandbox. */
  public Iotdb() {
    this(SharedSandbox::get);
  }

  public Iotdb(Supplier<Sandbox> sandbox) {
    this.sandbox = sandbox;
  }

  public DataNode node() {
    return sandbox.get().dataNode();
  }

  public int port() {
    return node().port();
  }

  /** Root's tree-dialect session. */
  public Session tree() throws IoTDBConnectionException {
    if (tree == null) {
      tree = node().session();
    }
    return tree;
  }

  /** Root's table-dialect session. Asking for it skips the test on an IoTDB without tables. */
  public Session table() throws IoTDBConnectionException {
    Host.assumeTableModel();
    if (table == null) {
      table = node().tableSession();
    }
    return table;
  }

  public void treeSql(String statement)
      throws IoTDBConnectionException, StatementExecutionException {
    tree().executeNonQueryStatement(statement);
  }

  public void tableSql(String statement)
      throws IoTDBConnectionException, StatementExecutionException {
    table().executeNonQueryStatement(statement);
  }

  /** Creates a tree database and returns its path, {@code root.NAME}. */
  public String treeDatabase() throws IoTDBConnectionException, StatementExecutionException {
    String database = "root." + Names.unique("db");
    treeSql("CREATE DATABASE " + database);
    closeLater(() -> treeSql("DROP DATABASE " + database));
    return database;
  }

  /** Creates a table database, and makes {@link #table} use it. */
  public String tableDatabase() throws IoTDBConnectionException, StatementExecutionException {
    String database = Names.unique("db");
    tableSql("CREATE DATABASE " + database);
    closeLater(() -> tableSql("DROP DATABASE IF EXISTS " + database));
    tableSql("USE " + database);
    return database;
  }

  /** Creates an incremental tree topic with more attributes, such as {@code 'path'='root.a.**'}. */
  public String treeTopic(String attributes)
      throws IoTDBConnectionException, StatementExecutionException {
    return topic(tree(), "'mode'='incremental', " + attributes);
  }

  /** Creates an incremental table topic with more attributes, such as {@code 'database'='a'}. */
  public String tableTopic(String attributes)
      throws IoTDBConnectionException, StatementExecutionException {
    return topic(table(), "'mode'='incremental', " + attributes);
  }

  /** Creates a topic with exactly these attributes, in the session's dialect. */
  public String topic(Session session, String attributes)
      throws IoTDBConnectionException, StatementExecutionException {
    String topic = Names.unique("topic");
    session.executeNonQueryStatement("CREATE TOPIC " + topic + " WITH (" + attributes + ")");
    // Later releases show a topic only to its own dialect.
    if (session == table) {
      tableTopics.add(topic);
      closeLater(() -> tableSql("DROP TOPIC IF EXISTS " + topic));
    } else {
      closeLater(() -> treeSql("DROP TOPIC IF EXISTS " + topic));
    }
    return topic;
  }

  /** The host's own consumer, for root, with manual commits and an id of its own. */
  public OfficialConsumer.Builder consumerBuilder(String group) {
    return consumerBuilder().consumerGroupId(group);
  }

  /** The same, in a group that IoTDB names. */
  public OfficialConsumer.Builder consumerBuilder() {
    return OfficialClient.of(sandbox.get().distribution())
        .consumer(port())
        .consumerId(Names.unique("member"));
  }

  /** Opens and subscribes a pull consumer: the table consumer, if these are table topics. */
  public OfficialConsumer subscribe(String group, String... topics) {
    return subscribe(consumerBuilder(group), topics);
  }

  public OfficialConsumer subscribe(OfficialConsumer.Builder builder, String... topics) {
    if (Stream.of(topics).anyMatch(tableTopics::contains)) {
      builder.table(true);
    }
    OfficialConsumer consumer = closeLater(builder.buildPullConsumer());
    consumer.open();
    consumer.subscribe(topics);
    return consumer;
  }

  /** One consumer for all the topics or, where a consumer reads one model only, one for each. */
  public List<OfficialConsumer> subscribeToBothModels(String group, Collection<String> topics) {
    boolean apart = OfficialClient.of(sandbox.get().distribution()).hasDialects();
    return topics.stream()
        .collect(Collectors.groupingBy(topic -> apart && tableTopics.contains(topic)))
        .values()
        .stream()
        .map(some -> subscribe(group, some.toArray(String[]::new)))
        .toList();
  }

  /** The official client's exception hides why a subscribe failed, so the DataNode logs it. */
  public void assertSubscribeRefused(Await.Action subscribe, String... parts) {
    int logStart = node().log().length();
    Errors.assertRefused(subscribe, "failed to subscribe");
    Errors.assertMentions(
        node()
            .log()
            .substring(logStart)
            .lines()
            .filter(l -> l.contains("cannot subscribe"))
            .findFirst()
            .orElse(""),
        parts);
  }

  public <T extends AutoCloseable> T closeLater(T resource) {
    cleanups.push(resource);
    return resource;
  }

  /** Closes the sessions, which a restart has broken. They open again at their next use. */
  public void reconnect() {
    closeQuietly(tree);
    closeQuietly(table);
    tree = null;
    table = null;
  }

  @Override
  protected void after() {
    while (!cleanups.isEmpty()) {
      closeQuietly(cleanups.pop());
    }
    reconnect();
  }

  /** The test may have removed the thing itself, and its own verdict matters more. */
  private static void closeQuietly(AutoCloseable resource) {
    try {
      if (resource != null) {
        resource.close();
      }
    } catch (Exception e) {
      LoggerFactory.getLogger(Iotdb.class).warn("Could not clean up: {}", e.toString());
    }
  }
}
