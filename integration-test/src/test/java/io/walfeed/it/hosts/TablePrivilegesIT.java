package io.walfeed.it.hosts;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Sql;
import io.walfeed.official.OfficialConsumer;
import java.util.List;
import org.apache.iotdb.session.Session;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** A topic shows a user no table that SELECT refuses. */
public class TablePrivilegesIT {
  private static final String PASSWORD = "User_password_1";

  @Rule public final Iotdb iotdb = new Iotdb();

  private final String group = Names.unique("g");
  private final String user = Names.unique("u");
  private String db;
  private String topic;

  @Before
  public void createTopicAndUser() throws Exception {
    Host.assumeTablePrivileges();
    db = iotdb.tableDatabase();
    createTable("t1");
    createTable("unmatched");
    topic = iotdb.tableTopic("'database'='" + db + "', 'table'='t.*'");
    iotdb.tableSql("CREATE USER %s '%s'".formatted(user, PASSWORD));
    iotdb.closeLater(() -> iotdb.tableSql("DROP USER " + user));
  }

  private void createTable(String name) throws Exception {
    iotdb.tableSql("CREATE TABLE " + name + " (k STRING TAG, v INT32 FIELD)");
  }

  private void insert(String table, long time) throws Exception {
    iotdb.tableSql("INSERT INTO %s (time, k, v) VALUES (%d, 'a', 1)".formatted(table, time));
  }

  private void grant(String scope) throws Exception {
    iotdb.tableSql("GRANT SELECT ON %s TO USER %s".formatted(scope, user));
  }

  private OwnClient join() {
    return new OwnClient(iotdb, user, PASSWORD, group, topic);
  }

  private OfficialConsumer subscribe() {
    return iotdb.subscribe(iotdb.consumerBuilder(group).login(user, PASSWORD), topic);
  }

  @Test
  public void whoeverSelectRefusesCannotSubscribe() throws Exception {
    grant(db + ".unmatched");
    iotdb.treeSql("GRANT READ_DATA ON root.** TO USER " + user);
    try (Session session =
        iotdb
            .node()
            .sessionBuilder()
            .username(user)
            .password(PASSWORD)
            .sqlDialect("table")
            .build()) {
      session.open();
      assertRefused(() -> Sql.rows(session, "SELECT * FROM " + db + ".t1"), "803");
    }

    assertRefused(this::join, user, "SELECT on " + db + ".t1");
    iotdb.assertSubscribeRefused(this::subscribe, user, "SELECT on " + db + ".t1");
  }

  @Test
  public void aRevocationOrALaterTableStopsOurClientUntilTheGrant() throws Exception {
    grant(db + ".t1");
    OwnClient client = join();
    insert("t1", 1);
    assertEquals(List.of("t1@1"), client.take(1));

    iotdb.tableSql("REVOKE SELECT ON %s.t1 FROM USER %s".formatted(db, user));
    insert("t1", 2);
    assertMentions(client.awaitDenial(), db + ".t1");
    grant(db + ".t1");
    client.close();
    client = join();
    assertEquals(List.of("t1@2"), client.take(1));

    createTable("t2");
    insert("t2", 3);
    assertMentions(client.awaitDenial(), db + ".t2");
    grant("DATABASE " + db);
    client.close();
    assertEquals(List.of("t2@3"), join().take(1));
  }

  @Test
  public void theRowsOfATableThatIsGoneStayClosedToIotdbsConsumer() throws Exception {
    grant(db + ".t1");
    OfficialConsumer consumer = subscribe();
    createTable("t2");
    insert("t2", 1);
    Cells written = Cells.selectTables(iotdb.table(), db);
    iotdb.tableSql("DROP TABLE t2");

    assertRefused(() -> new Feed().drain(consumer, written), "SELECT on " + db + ".t2");

    consumer.close();
    String role = Names.unique("r");
    iotdb.tableSql("CREATE ROLE " + role);
    iotdb.closeLater(() -> iotdb.tableSql("DROP ROLE " + role));
    iotdb.tableSql("GRANT SELECT ON ANY TO ROLE " + role);
    iotdb.tableSql("GRANT ROLE " + role + " TO " + user);
    new Feed().drain(subscribe(), written);
  }

  @Test
  public void aUserWhoIsDroppedGetsNothingMore() throws Exception {
    grant("DATABASE " + db);
    OwnClient client = join();

    iotdb.tableSql("DROP USER " + user);
    insert("t1", 1);

    assertMentions(client.awaitDenial(), user);
  }
}
