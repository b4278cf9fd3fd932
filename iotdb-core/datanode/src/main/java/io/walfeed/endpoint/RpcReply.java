package io.walfeed.endpoint;

import io.walfeed.group.RequestLimits;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The answer to one request, with one of IoTDB's status codes. */
public record RpcReply(int status, @Nullable String message, List<ByteBuffer> body) {
  private static final Logger LOG = LoggerFactory.getLogger(RpcReply.class);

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

  /** Refuses the request whose handler has thrown that. Only what is unexpected is logged. */
  public static RpcReply thrown(short type, Throwable failure) {
    if (failure instanceof IllegalArgumentException) {
      return failed(Failure.Code.BAD_REQUEST, failure.getMessage());
    }
    if (failure instanceof IOException) {
      return failed(Failure.Code.UNAVAILABLE, failure.getMessage());
    }
    LOG.error("Walfeed: a request of type {} failed", type, failure);
    return failed(Failure.Code.UNAVAILABLE, failure.toString());
  }

  public boolean isOk() {
    return status == RequestType.STATUS_OK;
  }
}
