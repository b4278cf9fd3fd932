package io.walfeed.it.hosts;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import org.apache.iotdb.session.Session;
import org.junit.Rule;
import org.junit.Test;

/** What another IoTDB sends through a pipe comes in a wrapper, which differs between releases. */
public class PipeReceiverIT {
  @Rule public final Iotdb iotdb = new Iotdb();

  @Test
  public void aDeleteThatAPipeBringsIsInTheFeed() throws Exception {
    String db = iotdb.treeDatabase();
    OwnClient client =
        OwnClient.ofRoot(iotdb, Names.unique("g"), iotdb.treeTopic("'path'='" + db + ".**'"));
    try (Sandbox sender =
            SharedSandbox.builder("sender")
                .agent(false)
                .jvmFlag("-XX:TieredStopAtLevel=1")
                .start();
        Session session = sender.dataNode().session()) {
      session.executeNonQueryStatement(
          ("CREATE PIPE p WITH SOURCE ('inclusion'='data.delete')"
                  + " WITH SINK ('sink'='iotdb-thrift-sync-sink', 'node-urls'='%s:%d', 'batch.enable'='false')")
              .formatted(Sandbox.HOST, iotdb.port()));

      String insert = "INSERT INTO " + db + ".d (time, v) VALUES (1, 1)";
      iotdb.treeSql(insert);
      session.executeNonQueryStatement(insert);
      session.executeNonQueryStatement("DELETE FROM " + db + ".d.v WHERE time = 1");

      assertEquals(List.of(db + ".d@1", "Delete"), client.take(2));
    }
  }
}
