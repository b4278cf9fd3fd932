package io.walfeed.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/**
 * The keys on the wire are the names of record components, so a rename would break other releases.
 */
public class WireFormatTest {
  private static final StreamId STREAM = new StreamId(1, 2, 3);
  private static final LogPosition AT = new LogPosition(4, 5, 6);

  private static void assertBytes(Object message, String json) {
    String expected =
        "\1"
            + json.replace("$S", "{'node':1,'region':2,'incarnation':3}")
                .replace("$P", "{'file':4,'offset':5,'item':6}")
                .replace('\'', '"');
    assertEquals(expected, UTF_8.decode(Codec.encode(message)).toString());
    assertEquals(message, Codec.decode(UTF_8.encode(expected), message.getClass()));
  }

  @Test
  public void requests() {
    assertBytes(new Requests.Empty(), "{}");
    assertBytes(new Requests.Describe("t", "g"), "{'topic':'t','group':'g'}");
    assertBytes(
        new Requests.Join("g", "m", List.of("t"), true, List.of("history")),
        "{'group':'g','member':'m','topics':['t'],'temporary':true,'features':['history']}");
    assertBytes(
        new Requests.Poll(7, 8, true), "{'maxWaitMs':7,'maxBytes':8,'changedCursorsOnly':true}");
    assertBytes(
        new Requests.Poll(7, 8, true, null, 9L),
        "{'maxWaitMs':7,'maxBytes':8,'changedCursorsOnly':true,'quietWaitMs':9}");
    assertBytes(new Requests.EndWaits("t", "g", "m"), "{'topic':'t','group':'g','member':'m'}");
    assertBytes(
        new Requests.Poll(7, 8, true, Requests.Poll.ZSTD),
        "{'maxWaitMs':7,'maxBytes':8,'changedCursorsOnly':true,'compression':'zstd'}");
    assertBytes(
        new Requests.Commit("t", "g", List.of(new Requests.Progress(STREAM, 7, AT))),
        "{'topic':'t','group':'g','progress':[{'stream':$S,'epoch':7,'position':$P}]}");
    assertBytes(
        new Requests.Seek(
            "t",
            "g",
            Requests.Target.POSITIONS,
            7,
            List.of(new Requests.SeekStream(STREAM, AT)),
            true),
        "{'topic':'t','group':'g','target':'POSITIONS','timeMs':7,'streams':[{'stream':$S,'position':$P}],'preview':true}");
    assertBytes(new Requests.DeleteGroup("t", "g"), "{'topic':'t','group':'g'}");
  }

  @Test
  public void replies() {
    Replies.Queue queue =
        new Replies.Queue(STREAM, "d", Replies.State.STALLED, "r", AT, AT, 1, 2, 3, 4, 5, 6);
    assertBytes(
        new Replies.Hello(
            "v",
            "c",
            1,
            "ms",
            List.of(new Replies.Node(1, "h", 2, "Running")),
            List.of("p"),
            new Replies.Resources(1, 2, 3, 4, 5, 6),
            List.of("f"),
            new Replies.Iotdb("r", true, false, true)),
        "{'agentVersion':'v','clusterId':'c','nodeId':1,'timePrecision':'ms',"
            + "'nodes':[{'id':1,'host':'h','port':2,'status':'Running'}],'problems':['p'],"
            + "'resources':{'retainedBytes':1,'retentionCapBytes':2,'freeDiskBytes':3,"
            + "'freeDiskFloorBytes':4,'memoryBytes':5,'memoryBudgetBytes':6},'features':['f'],"
            + "'iotdb':{'release':'r','tableModel':true,'attributesInWal':false,'stockTopics':true}}");
    assertBytes(
        new Replies.Description(
            "t",
            7,
            true,
            Map.of("k", "v"),
            8,
            9,
            List.of(new Replies.Stream(STREAM, "d", AT, AT, true, AT, 1))),
        "{'topic':'t','createdMs':7,'tableModel':true,'attributes':{'k':'v'},"
            + "'startTime':8,'endTime':9,'streams':[{'id':$S,'database':'d','beginning':$P,"
            + "'end':$P,'retired':true,'committed':$P,'epoch':1}]}");
    assertBytes(new Replies.Joined("x"), "{'expiry':'x'}");
    assertBytes(
        new Replies.History(
            List.of(new Replies.StreamHistory(STREAM, "d", AT, AT, true)),
            List.of(new Replies.RemovedNode(1, true))),
        "{'streams':[{'id':$S,'database':'d','start':$P,'selectedEnd':$P,'gone':true}],"
            + "'removedNodes':[{'id':1,'drained':true}]}");
    assertBytes(
        new Replies.Poll(
            List.of(new Replies.Batch("t", STREAM, "d", true, 7, AT, AT)),
            List.of(new Replies.Cursor("t", STREAM, "d", 7, AT, true, 8, "f")),
            9L),
        "{'batches':[{'topic':'t','stream':$S,'database':'d','tableModel':true,'epoch':7,"
            + "'from':$P,'to':$P}],'cursors':[{'topic':'t','stream':$S,'database':'d','epoch':7,"
            + "'position':$P,'caughtUp':true,'watermarkMs':8,'failure':'f'}],'othersWatermarkMs':9}");
    assertBytes(
        new Replies.Batch("t", STREAM, "d", true, 7, AT, AT, 8),
        "{'topic':'t','stream':$S,'database':'d','tableModel':true,'epoch':7,'from':$P,'to':$P,'uncompressedBytes':8}");
    assertBytes(new Replies.Commit(List.of(STREAM)), "{'ignored':[$S]}");
    assertBytes(
        new Replies.Seek(List.of(new Replies.Move(STREAM, "d", AT, AT, 7))),
        "{'moves':[{'stream':$S,'database':'d','from':$P,'to':$P,'epoch':7}]}");
    assertBytes(
        new Replies.Status(
            List.of(new Replies.Group("t", "g", "o", List.of("m"), "f", List.of(queue)))),
        "{'groups':[{'topic':'t','group':'g','owner':'o','members':['m'],'failure':'f',"
            + "'queues':[{'stream':$S,'database':'d','state':'STALLED','reason':'r','committed':$P,"
            + "'end':$P,'lagBytes':1,'lagMs':2,'inFlight':3,'redeliveries':4,'deliveredBytes':5,"
            + "'retainedBytes':6}]}]}");
    assertBytes(new Failure(Failure.Code.DENIED, "m"), "{'code':'DENIED','message':'m'}");
    assertBytes(
        new Event(
            Event.Kind.DELETE,
            List.of("p"),
            "t",
            List.of(new Event.TagMatch(0, "n", "v")),
            List.of("c"),
            7,
            8),
        "{'kind':'DELETE','paths':['p'],'table':'t','tags':[{'index':0,'name':'n','value':'v'}],"
            + "'columns':['c'],'startTime':7,'endTime':8}");
  }

  @Test
  public void enumConstants() {
    assertEquals("[DEALT, MANUAL]", Arrays.toString(Assignment.values()));
    assertEquals("[BEGINNING, END, TIME, POSITIONS]", Arrays.toString(Requests.Target.values()));
    assertEquals(
        "[CAUGHT_UP, CATCHING_UP, STALLED, FAILED]", Arrays.toString(Replies.State.values()));
    assertEquals(
        "[DELETE, DROP_DATABASE, LOAD, UNOBSERVED, UNCERTAIN_DELETE]",
        Arrays.toString(Event.Kind.values()));
    assertEquals(
        "[BAD_REQUEST, DENIED, UNKNOWN_TOPIC, UNKNOWN_GROUP, NOT_JOINED, OUT_OF_RANGE,"
            + " STREAM_FAILED, MISCONFIGURED, UNAVAILABLE, EVICTED]",
        Arrays.toString(Failure.Code.values()));
  }
}
