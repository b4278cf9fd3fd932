package io.walfeed.endpoint;

import io.walfeed.protocol.RequestType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The answer to one request, with one of IoTDB's status codes. */
public record RpcReply(int status, @Nullable String message, List<ByteBuffer> body) {
  public static RpcReply ok(List<ByteBuffer> body) {
    return new RpcReply(RequestType.STATUS_OK, null, body);
  }

  public boolean isOk() {
    return status == RequestType.STATUS_OK;
  }
}
