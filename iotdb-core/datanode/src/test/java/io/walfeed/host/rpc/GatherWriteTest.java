package io.walfeed.host.rpc;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.mockito.Mockito.mock;

import io.walfeed.host.support.PrivateFields;
import java.io.ByteArrayOutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.apache.iotdb.rpc.AutoScalingBufferWriteTransport;
import org.apache.iotdb.rpc.TElasticFramedTransport;
import org.apache.iotdb.rpc.TimeoutChangeableTSnappyFramedTransport;
import org.apache.iotdb.rpc.ZeroCopyRpcTransportFactory;
import org.apache.thrift.transport.TIOStreamTransport;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.TTransportException;
import org.junit.Test;

public class GatherWriteTest {
  /** The host's transport, with what the advice adds to it. */
  private static byte[] frame(List<byte[]> writes, List<ByteBuffer> expected, int bufferedBytes)
      throws TTransportException {
    ByteArrayOutputStream wire = new ByteArrayOutputStream();
    TIOStreamTransport socket = new TIOStreamTransport(wire);
    TElasticFramedTransport frames = new TElasticFramedTransport(socket, 1024, 1 << 24, true);
    AutoScalingBufferWriteTransport buffered =
        PrivateFields.read(frames, "writeBuffer", AutoScalingBufferWriteTransport.class);
    if (!expected.isEmpty()) {
      GatherWrite.expect(expected, mock());
    }
    for (byte[] array : writes) {
      if (!GatherWrite.defer(frames, buffered.getPos(), array, 1, array.length - 1)) {
        frames.write(array, 1, array.length - 1);
      }
    }
    assertEquals(bufferedBytes, buffered.getPos());
    if (!GatherWrite.flush(buffered, socket)) {
      frames.flush();
    }
    assertEquals(0, buffered.getPos());
    assertFalse("the reply is over", GatherWrite.defer(frames, 0, writes.get(1), 0, 1));
    return wire.toByteArray();
  }

  @Test
  public void theFrameIsTheHostsOwnThoughOurArraysNeverEnterItsBuffer() throws TTransportException {
    Random random = new Random(1);
    List<byte[]> writes = List.of(new byte[11], new byte[501], new byte[701], new byte[21]);
    writes.forEach(random::nextBytes);
    List<ByteBuffer> ours = List.of(ByteBuffer.wrap(writes.get(1)), ByteBuffer.wrap(writes.get(2)));

    assertArrayEquals(frame(writes, List.of(), 1230), frame(writes, ours, 30));
  }

  @Test
  public void theTransportThatADataNodeMakesIsDeferredButOneThatCompressesIsNot()
      throws TTransportException {
    TSocket unconnected = new TSocket(new Socket());
    byte[] batch = new byte[100];
    GatherWrite.expect(List.of(ByteBuffer.wrap(batch)), mock());
    try {
      assertTrue(
          GatherWrite.defer(
              ZeroCopyRpcTransportFactory.INSTANCE.getTransport(unconnected), 0, batch, 0, 100));
      assertFalse(
          GatherWrite.defer(
              new TimeoutChangeableTSnappyFramedTransport.Factory(1024, 1 << 24, true)
                  .getTransport(unconnected),
              0,
              batch,
              0,
              100));
    } finally {
      GatherWrite.forget();
    }
  }
}
