package io.walfeed.it.support;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.iotdb.session.subscription.consumer.SubscriptionPullConsumer;
import org.junit.rules.ExternalResource;
import org.slf4j.LoggerFactory;

/**
 * A test's hold on a sandbox: sessions, and databases, topics and consumers with unique names. All
 * of them are removed after the test, newest first.
 */
public final class Iotdb extends ExternalResource {
  private final Supplier<Sandbox> sandbox;
  private final Deque<AutoCloseable> cleanups = new ArrayDeque<>();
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
    closeLater(() -> treeSql("DROP TOPIC IF EXISTS " + topic));
    return topic;
  }

  /** An official pull consumer for root, with manual commits and an id of its own. */
  public SubscriptionPullConsumer.Builder consumerBuilder(String group) {
    return new SubscriptionPullConsumer.Builder()
        .host(Sandbox.HOST)
        .port(port())
        .consumerGroupId(group)
        .consumerId(Names.unique("member"))
        .autoCommit(false);
  }

  /** Opens and subscribes an official pull consumer. */
  public SubscriptionPullConsumer subscribe(String group, String... topics) {
    return subscribe(consumerBuilder(group), topics);
  }

  public SubscriptionPullConsumer subscribe(
      SubscriptionPullConsumer.Builder builder, String... topics) {
    SubscriptionPullConsumer consumer = closeLater(builder.buildPullConsumer());
    consumer.open();
    consumer.subscribe(topics);
    return consumer;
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
