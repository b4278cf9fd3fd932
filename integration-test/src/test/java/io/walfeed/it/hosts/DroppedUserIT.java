package io.walfeed.it.hosts;

import static io.walfeed.it.support.Errors.assertMentions;

import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import org.junit.Rule;
import org.junit.Test;

/**
 * IoTDB leaves a dropped user's connection open, and each release answers about that user in its
 * own way.
 */
public class DroppedUserIT {
  private static final String PASSWORD = "User_password_1";

  @Rule public final Iotdb iotdb = new Iotdb();

  @Test
  public void aTreeTopicGivesNothingMore() throws Exception {
    String db = iotdb.treeDatabase();
    String user = Names.unique("u");
    iotdb.treeSql("CREATE USER %s '%s'".formatted(user, PASSWORD));
    iotdb.treeSql("GRANT READ_DATA ON %s.** TO USER %s".formatted(db, user));
    OwnClient client =
        new OwnClient(
            iotdb, user, PASSWORD, Names.unique("g"), iotdb.treeTopic("'path'='" + db + ".**'"));

    iotdb.treeSql("DROP USER " + user);
    Rows.write(iotdb.tree(), db + ".d", 0, 1);

    assertMentions(client.awaitDenial(), user);
  }
}
