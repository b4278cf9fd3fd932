package io.walfeed.broker;

import io.walfeed.protocol.RequestType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The answer to one request, with one of IoTDB's status codes. */
public record Reply(int status, @Nullable String message, List<ByteBuffer> body) {
  static Reply ok(List<ByteBuffer> body) {
    return new Reply(RequestType.STATUS_OK, null, body);
  }

  boolean isOk() {
    return status == RequestType.STATUS_OK;
  }
}
