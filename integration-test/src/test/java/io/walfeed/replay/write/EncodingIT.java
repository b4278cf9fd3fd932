package io.walfeed.replay.write;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.replay.Database;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import java.util.List;
import org.junit.Rule;
import org.junit.Test;

/** A database whose encoding lacks some of the source's characters. */
public class EncodingIT {
  @Rule
  public final Database db =
      new Database(SharedPostgres::get, "ENCODING LATIN1 TEMPLATE template0");

  private final ScriptedStream script = new ScriptedStream(1);

  @Test
  public void textAndNamesThatItCannotHoldAreSetAsideOnce() throws Exception {
    for (boolean narrow : new boolean[] {false, true}) {
      String table = narrow ? "n" : "w";
      String device = "root." + table + ".d";
      FeedItem[] work = {
        script.tree(device, 1, "s", "5 €"),
        script.tree(device, 2, "温度", 1),
        script.tree(device + ".温", 3, "s", "x"),
        script.tree("root.温" + table + ".d", 4, "s", "x"),
        script.table(table + "t", "k=€", 5, "s", "x"),
        script.table(table + "t", "€=k", 6, "s", "x"),
        script.tree(device, 7, "é", "5 £"),
        script.delete(device + ".温度", 0, 9),
        script.delete(device + ".温.s", 0, 9)
      };
      for (int run = 0; run < 2; run++) {
        try (TargetFixture fixture =
            new TargetFixture(db.url(), s -> s.named(table, narrow).withRejects().withLatest())) {
          fixture.apply(work);
          assertEquals(run == 0 ? 6 : 0, fixture.counters.rejectedRows.sum());
        }
      }
      assertEquals(1, db.count(table));
      db.assertRows("SELECT measurement, value_text FROM " + table + "_latest", "é|5 £");
    }
    db.assertRows(
        "SELECT source_row->>'key', source_row->>'values' FROM _walfeed.rejects WHERE replay = 'w'"
            + " AND source_database = 'root.w' ORDER BY source_row->>'time'",
        "{\"device\":\"root.w.d\"}|{\"s\":{\"type\":\"TEXT\",\"hex\":\"3520e282ac\"}}",
        "{\"device\":\"root.w.d\"}|{\"U&'\\\\+006E29\\\\+005EA6'\":{\"type\":\"INT32\",\"text\":\"1\"}}",
        "{\"device\":\"U&'root.w.d.\\\\+006E29'\"}|{\"s\":{\"type\":\"TEXT\",\"text\":\"x\"}}");
  }

  @Test
  public void withoutRejectsTheReplayStopsWithTheCause() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.assertStops(script.tree("root.p.d", 1, "s", "5 €"), "LATIN1", "--rejects");
      fixture.assertStops(script.tree("root.q.d", 1, "温度", 1), "LATIN1", "温度", "--rejects");
    }
  }

  @Test
  public void aTableWhoseNameItCannotHoldGetsAnother() throws Exception {
    for (int run = 0; run < 2; run++) {
      try (TargetFixture fixture = new TargetFixture(db.url())) {
        fixture.apply(
            script.table("温", "k", 1, "v", run), script.table("度", "k", 1, "v", 10 + run));
      }
    }
    List<String> tables = db.rows("SELECT target_table FROM _walfeed.tables ORDER BY id");
    db.assertRows("SELECT a.v, b.v FROM %s a, %s b".formatted(tables.toArray()), "1|11");
  }
}
