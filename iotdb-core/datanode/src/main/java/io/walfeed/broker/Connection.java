package io.walfeed.broker;

import io.walfeed.protocol.Requests;
import io.walfeed.wal.BufferPool;
import io.walfeed.wire.Generation;
import io.walfeed.wire.Payload;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the broker remembers of one client connection. Only that connection's thread uses it. */
public final class Connection {
  /** Who an IoTDB consumer said it is, in its handshake. */
  record Identity(String group, String consumer, Generation generation) {}

  @Nullable Identity identity;
  @Nullable Member member;

  /** Our client's group, and its topics. */
  Requests.@Nullable Join joined;

  long failureReportedMs;

  /** Weak, so that a client that falls silent keeps no memory from the collector. */
  private final List<WeakReference<byte[]>> sent = new ArrayList<>();

  /** Thrift writes the reply after we return, so its arrays are ours again at the next request. */
  void lend(Payload payload) {
    sent.add(new WeakReference<>(payload.bytes()));
  }

  void reclaim(BufferPool pool) {
    for (WeakReference<byte[]> reference : sent) {
      byte[] array = reference.get();
      if (array != null) {
        pool.give(array);
      }
    }
    sent.clear();
  }
}
