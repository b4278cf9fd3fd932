package io.walfeed.broker;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import com.github.luben.zstd.Zstd;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.Test;

/** What the agent sends to a client that asks for compression. */
public class CompressionTest extends BrokerTestBase {
  private record Sent(Replies.Batch batch, byte[] bytes) {}

  private static Sent poll(RawClient client, String compression) {
    Requests.Poll poll = new Requests.Poll(0, 1 << 20, false, compression);
    List<ByteBuffer> reply = client.send(RequestType.POLL, Codec.encode(poll));
    byte[] bytes = new byte[reply.get(1).remaining()];
    reply.get(1).get(bytes);
    client.connection.replyMemory().release();
    return new Sent(Codec.decode(reply.get(0), Replies.Poll.class).batches().get(0), bytes);
  }

  @Test
  public void aBatchIsCompressedOnlyInAWayThatTheAgentKnows() throws IOException {
    List<RawClient> clients = List.of(join("plain"), join("compressed"), join("later"));
    region.write(WalFixture.tablet("root.db.in", 0, 1000));
    Sent plain = poll(clients.get(0), null);
    assertNull(plain.batch.uncompressedBytes());

    Sent compressed = poll(clients.get(1), Requests.Poll.ZSTD);
    assertTrue(compressed.bytes.length < plain.bytes.length);
    assertEquals(
        ByteBuffer.wrap(plain.bytes),
        ByteBuffer.wrap(Zstd.decompress(compressed.bytes, compressed.batch.uncompressedBytes())));

    Sent unknown = poll(clients.get(2), "one of a later release");
    assertEquals(plain.batch, unknown.batch);
    assertEquals(ByteBuffer.wrap(plain.bytes), ByteBuffer.wrap(unknown.bytes));
  }

  @Test
  public void aSmallBatchIsSentAsItIs() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    assertNull(poll(client, Requests.Poll.ZSTD).batch.uncompressedBytes());
  }
}
