package io.walfeed.client;

import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.client.Transport.Response;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionResp;
import org.apache.iotdb.service.rpc.thrift.TSProtocolVersion;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TCompactProtocol;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.protocol.TProtocolException;

/** IoTDB's client protocol on a socket. Every connection to a DataNode is one of these. */
final class ThriftChannel implements Transport.Channel {
  private interface Call<T> {
    T make() throws TException;
  }

  /** Thrift expects the number of the last request in each answer, so ours all have the same. */
  private static final class Stub extends IClientRPCService.Client {
    Stub(TProtocol protocol) {
      super(protocol);
    }

    TPipeSubscribeReq sendAhead(TPipeSubscribeReq request) throws TException {
      seqid_ = 0;
      send_pipeSubscribe(request);
      return request;
    }
  }

  private final Dialing dialing;
  private final InetSocketAddress address;
  private final FramedSocket socket;
  private final Stub thrift;
  private boolean secured;
  private volatile boolean closed;

  private ThriftChannel(Dialing dialing, InetSocketAddress address, FramedSocket socket) {
    this.dialing = dialing;
    this.address = address;
    this.socket = socket;
    this.thrift =
        new Stub(
            dialing.thriftCompression()
                ? new TCompactProtocol(socket)
                : new TBinaryProtocol(socket, true, true));
  }

  /** TLS starts with the first call, whose read timeout then covers the handshake too. */
  static ThriftChannel connect(Dialing dialing, InetSocketAddress address, int timeoutMs)
      throws IOException {
    try {
      return new ThriftChannel(
          dialing, address, FramedSocket.connect(dialing.addresses().apply(address), timeoutMs));
    } catch (IOException e) {
      // The DataNode may come back with other settings.
      dialing.tlsPorts().remove(address);
      throw e;
    }
  }

  private void secure(ReadTimeout readTimeout) throws IOException {
    SSLContext tls = dialing.tls();
    if (tls == null || secured) {
      return;
    }
    if (!dialing.tlsPorts().contains(address)) {
      ProtocolMismatch.requireTlsPort(dialing, address, readTimeout);
    }
    try {
      socket.setReadTimeout(readTimeout);
      socket.startTls(tls, address.getHostString());
    } catch (IOException e) {
      dialing.tlsPorts().remove(address);
      throw e;
    }
    dialing.tlsPorts().add(address);
    secured = true;
  }

  @Override
  public Response logIn(String user, String password, ReadTimeout readTimeout) throws IOException {
    TSStatus status = openSession(user, password, Map.of(), readTimeout).getStatus();
    return new Response(status.getCode(), status.getMessage(), List.of());
  }

  /** Throws {@link ProtocolMismatch} if the DataNode needs other settings. */
  TSOpenSessionResp openSession(
      String user, String password, Map<String, String> configuration, ReadTimeout readTimeout)
      throws IOException {
    TSOpenSessionReq request =
        new TSOpenSessionReq(TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3, "UTC", user);
    request.setPassword(password);
    request.putToConfiguration("version", "V_1_0");
    configuration.forEach(request::putToConfiguration);
    try {
      secure(readTimeout);
      return call(readTimeout, () -> thrift.openSession(request));
    } catch (IOException e) {
      throw closed ? e : ProtocolMismatch.explain(e, dialing, address);
    }
  }

  /** For IoTDB's other calls, once a session is open. */
  IClientRPCService.Iface client(ReadTimeout readTimeout) {
    socket.setReadTimeout(readTimeout);
    return thrift;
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
    secure(readTimeout);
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
    closed = true;
    socket.close();
  }
}
