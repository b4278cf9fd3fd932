package io.walfeed.host.metadata;

import com.google.common.net.InetAddresses;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.PeerChannel;
import io.walfeed.config.Settings;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iotdb.commons.conf.CommonDescriptor;
import org.apache.iotdb.db.conf.IoTDBConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.rpc.DeepCopyRpcTransportFactory;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TCompactProtocol;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.TTransport;

/** The other DataNodes, as a client sees them. */
public final class PeerNodes {
  private final PeerDialer dialer;

  public PeerNodes(Settings.TrustStore trustStore) {
    dialer = new PeerDialer(trustStore);
  }

  /** A consumer cannot connect to a wildcard address, so it is given the internal one. */
  static String clientHost(String rpcAddress, String internalAddress) {
    boolean useInternal =
        isWildcard(rpcAddress)
            && !is(internalAddress, InetAddress::isLoopbackAddress)
            && !internalAddress.equals("localhost");
    return useInternal ? internalAddress : rpcAddress;
  }

  static boolean isWildcard(String address) {
    return is(address, InetAddress::isAnyLocalAddress);
  }

  private static boolean is(String address, Predicate<InetAddress> kind) {
    return InetAddresses.isInetAddress(address) && kind.test(InetAddresses.forString(address));
  }

  public boolean lacksAgent(DataNodeInfo node) throws IOException {
    return RequestType.isFromStockNode(hello(node).status());
  }

  /** An agent lists them as it refuses. */
  public Set<Feature> featuresOf(DataNodeInfo node) throws IOException {
    List<ByteBuffer> body = hello(node).body();
    List<String> names =
        body.isEmpty() ? null : Codec.decode(body.get(0), Failure.class).features();
    return Feature.parse(names == null ? List.of() : names);
  }

  /** Sends HELLO without a login. An agent refuses it; plain IoTDB does not know its type. */
  private PeerChannel.Answer hello(DataNodeInfo node) throws IOException {
    try (PeerChannel channel = connect(node)) {
      return channel.call(RequestType.HELLO.code(), ByteBuffer.allocate(0));
    }
  }

  public PeerChannel connect(DataNodeInfo node) throws IOException {
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    Socket socket = dialer.connect(node, usesTls(config));
    try {
      TTransport transport = DeepCopyRpcTransportFactory.INSTANCE.getTransport(new TSocket(socket));
      TProtocol protocol =
          config.isRpcThriftCompressionEnable()
              ? new TCompactProtocol(transport)
              : new TBinaryProtocol(transport);
      return new ThriftChannel(transport, new IClientRPCService.Client(protocol));
    } catch (TException e) {
      socket.close();
      throw new IOException(e);
    }
  }

  private record ThriftChannel(TTransport transport, IClientRPCService.Client client)
      implements PeerChannel {
    @Override
    public Answer call(short type, ByteBuffer body) throws IOException {
      try {
        TPipeSubscribeResp answer =
            client.pipeSubscribe(
                new TPipeSubscribeReq(RequestType.THRIFT_VERSION, type).setBody(body));
        return new Answer(
            answer.getStatus().getCode(), Objects.requireNonNullElse(answer.getBody(), List.of()));
      } catch (TException e) {
        throw new IOException(e);
      }
    }

    @Override
    public void close() {
      transport.close();
    }
  }

  private static boolean usesTls(IoTDBConfig config) {
    boolean ofDataNode = HostMethod.CLIENT_TLS.method().getDeclaringClass() == IoTDBConfig.class;
    return (Boolean)
        HostMethod.CLIENT_TLS.call(
            ofDataNode ? config : CommonDescriptor.getInstance().getConfig());
  }
}
