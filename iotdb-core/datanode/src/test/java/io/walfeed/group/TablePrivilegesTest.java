package io.walfeed.group;

import static io.walfeed.broker.RawClient.assertRefused;
import static io.walfeed.protocol.Failure.Code.DENIED;
import static org.junit.Assert.assertEquals;

import io.walfeed.broker.BrokerRig;
import io.walfeed.broker.RawClient;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Event;
import io.walfeed.wal.Inserts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.enums.TSDataType;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The topic selects the tables of {@code plant} whose names start with t. */
public class TablePrivilegesTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private final List<String> tables = new ArrayList<>(List.of("t1", "other"));
  private BrokerRig rig;
  private LiveRegion region;

  private static byte[] rows(String... tables) {
    List<Inserts.Column> columns = List.of(Inserts.Column.field("v", TSDataType.INT32));
    List<Inserts.Row> rows = new ArrayList<>();
    for (String table : tables) {
      rows.add(new Inserts.Row(table, columns, 1, List.of(7)));
    }
    return Inserts.rows(rows, true).entry();
  }

  @Before
  public void start() throws IOException {
    rig = new BrokerRig(folder.getRoot().toPath(), Map.of());
    rig.announceTopic(
        RawClient.TOPIC,
        Map.of(
            "mode",
            "incremental",
            "__system.sql-dialect",
            "table",
            "database",
            "plant",
            "table",
            "t.*"));
    region = rig.createRegion("plant");
    rig.host.tables.putAll(Map.of("plant", tables, "office", List.of("t9")));
    rig.host.user = "ann";
  }

  @After
  public void stop() throws IOException {
    rig.close();
  }

  private RawClient joinWith(String grant) {
    rig.host.granted.add(grant);
    return RawClient.joined(rig, "g", "member");
  }

  @Test
  public void joiningNeedsEveryTableThatTheTopicMatchesAndNoOther() throws IOException {
    assertRefused(DENIED, () -> joinWith("plant.other"), "ann", "SELECT on plant.t1");
    rig.host.granted.clear();

    RawClient client = joinWith("plant.t1");
    region.write(rows("t1"), rows("other"));

    assertEquals(List.of("INSERT"), client.drain());
  }

  @Test
  public void aRevocationOrALaterTableStopsDeliveryUntilTheGrantAndNothingIsSkipped()
      throws IOException {
    RawClient client = joinWith("plant.t1");
    rig.host.granted.clear();
    region.write(rows("t1"));
    assertRefused(DENIED, client::drain, "plant.t1");

    rig.host.granted.add("plant.t1");
    tables.add("t2");
    region.write(rows("t2"));
    assertRefused(DENIED, client::drain, "plant.t2");

    rig.host.granted.add("plant");
    assertEquals(List.of("INSERT", "INSERT"), client.drain());
  }

  @Test
  public void theRowsOfADroppedTableStayClosedWhereverTheyAreInABatch() throws IOException {
    RawClient client = joinWith("plant.t1");
    region.write(rows("t1", "tdropped", "t1"));

    assertRefused(DENIED, client::drain, "plant.tdropped");
    assertRefused(DENIED, client::drain, "plant.tdropped");

    rig.host.granted.add("plant.tdropped");
    assertEquals(List.of("INSERT", "INSERT", "INSERT"), client.drain());
  }

  @Test
  public void aDeleteIsAsClosedAsItsTable() {
    RawClient client = joinWith("plant.t1");
    List<Event.TagMatch> tags = List.of(new Event.TagMatch(0, "patient", "secret"));
    region.record(new Event(Event.Kind.DELETE, List.of(), "tdropped", tags, List.of(), 0, 1));

    assertRefused(DENIED, client::drain, "plant.tdropped");

    rig.host.granted.add("plant.tdropped");
    assertEquals(List.of("DELETE"), client.drain());
  }

  @Test
  public void aTableThatIsPastDoesNotCountAgainstLaterBatches() throws IOException {
    RawClient client = joinWith("plant");
    region.write(rows("tdropped"));
    client.drainAndCommit();
    rig.host.granted.clear();
    rig.host.granted.add("plant.t1");

    region.write(rows("t1"));

    assertEquals(List.of("INSERT"), client.drain());
  }
}
