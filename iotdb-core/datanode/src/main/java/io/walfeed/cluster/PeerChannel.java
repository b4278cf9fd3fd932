package io.walfeed.cluster;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** A connection to the client port of another DataNode. One thread uses it at a time. */
public interface PeerChannel extends AutoCloseable {
  /** An answer, with one of IoTDB's status codes. */
  record Answer(int status, List<ByteBuffer> body) {}

  /** Fails if the other side is silent for a few seconds. */
  Answer call(short type, ByteBuffer body) throws IOException;

  @Override
  void close();
}
