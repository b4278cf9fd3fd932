package io.walfeed.endpoint;

import io.walfeed.group.RequestLimits;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.RequestType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The answer to one request, with one of IoTDB's status codes. */
public record RpcReply(int status, @Nullable String message, List<ByteBuffer> body) {
  public static RpcReply ok(List<ByteBuffer> body) {
    return new RpcReply(RequestType.STATUS_OK, null, body);
  }

  /** Refuses one of Walfeed's own requests. */
  public static RpcReply failed(
      Failure.Code code, @Nullable String cause, @Nullable List<String> features) {
    String message = RequestLimits.shorten(String.valueOf(cause));
    return new RpcReply(
        RequestType.STATUS_FAILED,
        message,
        List.of(Codec.encode(new Failure(code, message, features))));
  }

  public static RpcReply failed(Failure.Code code, @Nullable String cause) {
    return failed(code, cause, null);
  }

  public boolean isOk() {
    return status == RequestType.STATUS_OK;
  }
}
