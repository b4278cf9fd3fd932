package io.walfeed.group;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.hash.Hashing;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.StreamScope;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Pins the bytes of a progress file. Every later release must read them. */
public class ProgressStoreTest {
  private static final Registration GROUP = new Registration(new GroupKey("t", 7, "g"), "alice", 9);
  private static final LogPosition POSITION = LogPosition.ofRow(3, 4, 5);
  private static final String HEAD =
      """
      {"registration":{"key":{"topic":"t","topicCreatedMs":7,"group":"g"},"owner":"alice",\
      "createdMs":9},""";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private ProgressStore store;
  private Path file;

  @Before
  public void open() {
    store = new ProgressStore(folder.getRoot().toPath());
    file = folder.getRoot().toPath().resolve("e6c5cb53a4398a2e3a9c4fd11f8988e5.progress");
  }

  private static byte[] framed(String json) {
    byte[] message = ("\1" + json).getBytes(UTF_8);
    return ByteBuffer.allocate(12 + message.length)
        .put("WFED".getBytes(UTF_8))
        .putInt(message.length)
        .putInt(Hashing.crc32c().hashBytes(message).asInt())
        .put(message)
        .array();
  }

  private GroupProgress read(String json) throws IOException {
    return store.read(Files.write(file, framed(json)));
  }

  private void assertStoredAs(GroupProgress progress, String json) throws IOException {
    store.write(progress);
    assertArrayEquals(framed(json), Files.readAllBytes(file));
    assertEquals(progress, read(json));
  }

  @Test
  public void everyFieldHasThePinnedBytes() throws IOException {
    StreamProgress stream =
        new StreamProgress(
            1,
            -5,
            StreamScope.own(-5),
            "root.db",
            LogPosition.at(1, 6),
            new CommitState.Progress(2, POSITION, LogPosition.at(2, 8)),
            true);
    assertStoredAs(
        new GroupProgress(GROUP, 60_000, true, List.of(stream), 11, "a <gap>"),
        HEAD
            + """
        "idleMs":60000,"expired":true,"streams":[{"region":1,"incarnation":-5,"epoch":2,\
        "position":{"file":3,"offset":4,"item":4294967301},"database":"root.db",\
        "start":{"file":1,"offset":6,"item":0},"selectedEnd":{"file":2,"offset":8,"item":0},\
        "gone":true}],"missedSinceMs":11,"untoldGap":"a <gap>"}""");
  }

  @Test
  public void whatFailoverKeepsHasThePinnedBytes() throws IOException {
    ImmutableRangeSet<LogPosition> ranges =
        RangeLists.ranges(List.of(LogPosition.ZERO, LogPosition.at(1, 6)));
    StreamScope scope =
        new StreamScope(StreamScope.Kind.RESCUE, 2, 77, ranges, LogPosition.at(2, 8), 3, 40);
    StreamProgress stream =
        new StreamProgress(
            1,
            -5,
            scope,
            "d",
            LogPosition.ZERO,
            new CommitState.Progress(0, LogPosition.ZERO),
            false);
    CopyProgress copy =
        new CopyProgress(
            -5,
            2,
            new CopyProgress.OriginLog(9, 4, 1),
            LogPosition.ZERO,
            20,
            RangeLists.ranges(List.of(25L, 30L)),
            40,
            ranges,
            true);
    assertStoredAs(
        GroupProgress.starting(GROUP, List.of(stream), null)
            .with(List.of(), new ReplicaProgress(List.of(copy), Map.of(3, Set.of(11L)))),
        HEAD
            + """
        "idleMs":0,"expired":false,"streams":[{"region":1,"incarnation":77,"epoch":0,\
        "position":%1$s,"database":"d","start":%1$s,"selectedEnd":%1$s,"gone":false,\
        "scope":{"log":-5,"origin":2,"rescue":true,"skipped":[%1$s,%2$s],\
        "repeatsUntil":{"file":2,"offset":8,"item":0},"rewinds":3,"lastIndex":40}}],"missedSinceMs":0,\
        "replica":{"copies":[{"log":-5,"origin":2,"originLog":9,"run":4,"rewinds":1,"since":%1$s,\
        "committedIndex":20,"served":[25,30],"offeredIndex":40,"settled":[%1$s,%2$s],"complete":true}],\
        "lostLogs":{"3":[11]}}}"""
                .formatted(
                    "{\"file\":0,\"offset\":0,\"item\":0}",
                    "{\"file\":1,\"offset\":6,\"item\":0}"));
  }

  @Test
  public void anAbsentGapIsLeftOut() throws IOException {
    assertStoredAs(
        GroupProgress.starting(GROUP, List.of(), null),
        HEAD + "\"idleMs\":0,\"expired\":false,\"streams\":[],\"missedSinceMs\":0}");
  }

  @Test
  public void aFileOfTheFirstReleaseOpens() throws IOException {
    StreamProgress stream =
        new StreamProgress(
            1,
            -5,
            StreamScope.own(-5),
            "",
            LogPosition.ZERO,
            new CommitState.Progress(2, POSITION),
            false);
    assertEquals(
        new GroupProgress(GROUP, 60_000, false, List.of(stream), 0, null),
        read(
            HEAD
                + """
        "idleMs":60000,"expired":false,"streams":[{"region":1,"incarnation":-5,"epoch":2,\
        "position":{"file":3,"offset":4,"item":4294967301}}]}"""));
  }

  @Test
  public void anIncompleteFileCountsAsDamaged() {
    for (String json :
        List.of(
            "{\"streams\":[]}",
            HEAD + "\"idleMs\":0}",
            HEAD + "\"streams\":[null]}",
            HEAD + "\"streams\":[{}]}",
            HEAD + "\"streams\":[{\"position\":{\"file\":-1}}]}")) {
      assertThrows(json, IOException.class, () -> read(json));
    }
  }
}
