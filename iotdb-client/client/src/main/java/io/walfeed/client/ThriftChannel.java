package io.walfeed.client;

import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.client.Transport.Response;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.apache.iotdb.service.rpc.thrift.TSProtocolVersion;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TProtocolException;

/** IoTDB's client protocol on a socket. */
final class ThriftChannel implements Transport.Channel {
  private interface Call<T> {
    T make() throws TException;
  }

  /** Thrift expects the number of the last request in each answer, so ours all have the same. */
  private static final class Stub extends IClientRPCService.Client {
    Stub(FramedSocket socket) {
      super(new TBinaryProtocol(socket, true, true));
    }

    TPipeSubscribeReq sendAhead(TPipeSubscribeReq request) throws TException {
      seqid_ = 0;
      send_pipeSubscribe(request);
      return request;
    }
  }

  private final FramedSocket socket;
  private final Stub thrift;

  private ThriftChannel(FramedSocket socket) {
    this.socket = socket;
    this.thrift = new Stub(socket);
  }

  static ThriftChannel connect(InetSocketAddress address, int timeoutMs) throws IOException {
    return new ThriftChannel(FramedSocket.connect(address, timeoutMs));
  }

  @Override
  public Response logIn(String user, String password, ReadTimeout readTimeout) throws IOException {
    TSOpenSessionReq request =
        new TSOpenSessionReq(TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3, "UTC", user);
    request.setPassword(password);
    request.putToConfiguration("version", "V_1_0");
    TSStatus status = call(readTimeout, () -> thrift.openSession(request)).getStatus();
    return new Response(status.getCode(), status.getMessage(), List.of());
  }

  @Override
  public void send(RequestType type, ByteBuffer body) throws IOException {
    TPipeSubscribeReq request =
        new TPipeSubscribeReq(RequestType.THRIFT_VERSION, type.code()).setBody(body);
    translate(() -> thrift.sendAhead(request));
  }

  @Override
  public Response receive(ReadTimeout readTimeout) throws IOException {
    TPipeSubscribeResp response = call(readTimeout, thrift::recv_pipeSubscribe);
    return new Response(
        response.getStatus().getCode(),
        response.getStatus().getMessage(),
        response.isSetBody() ? response.getBody() : List.of());
  }

  @Override
  public void ping(ReadTimeout readTimeout) throws IOException {
    call(readTimeout, thrift::testConnectionEmptyRPC);
  }

  private <T> T call(ReadTimeout readTimeout, Call<T> call) throws IOException {
    socket.setReadTimeout(readTimeout);
    return translate(call);
  }

  private static <T> T translate(Call<T> call) throws IOException {
    try {
      return call.make();
    } catch (TProtocolException e) {
      throw new IOException("it does not speak IoTDB's protocol", e);
    } catch (TException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getMessage(), e);
    }
  }

  @Override
  public boolean isOpen() {
    return socket.isOpen();
  }

  @Override
  public void close() {
    socket.close();
  }
}
