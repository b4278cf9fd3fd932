package io.walfeed.host.metadata;

import com.google.common.net.InetAddresses;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.net.InetAddress;
import java.util.function.Predicate;
import org.apache.iotdb.commons.conf.CommonDescriptor;
import org.apache.iotdb.db.conf.IoTDBConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.rpc.DeepCopyRpcTransportFactory;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TCompactProtocol;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.transport.TTransport;

/** The other DataNodes, as a client sees them. */
public final class PeerNodes {
  private static final int TIMEOUT_MS = 5_000;

  private PeerNodes() {}

  /** A consumer cannot connect to a wildcard address, so it is given the internal one. */
  static String clientHost(String rpcAddress, String internalAddress) {
    boolean useInternal =
        is(rpcAddress, InetAddress::isAnyLocalAddress)
            && !is(internalAddress, InetAddress::isLoopbackAddress)
            && !internalAddress.equals("localhost");
    return useInternal ? internalAddress : rpcAddress;
  }

  private static boolean is(String address, Predicate<InetAddress> kind) {
    return InetAddresses.isInetAddress(address) && kind.test(InetAddresses.forString(address));
  }

  /** Sends HELLO without a login. An agent refuses it; plain IoTDB does not know its type. */
  public static boolean lacksAgent(DataNodeInfo node) throws IOException {
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    if (usesTls(config)) {
      // A DataNode has no trust store with which to call a client port.
      return false;
    }
    try (TTransport transport =
        DeepCopyRpcTransportFactory.INSTANCE.getTransport(node.host(), node.port(), TIMEOUT_MS)) {
      transport.open();
      TProtocol protocol =
          config.isRpcThriftCompressionEnable()
              ? new TCompactProtocol(transport)
              : new TBinaryProtocol(transport);
      TPipeSubscribeReq hello =
          new TPipeSubscribeReq(RequestType.THRIFT_VERSION, RequestType.HELLO.code());
      return RequestType.isFromStockNode(
          new IClientRPCService.Client(protocol).pipeSubscribe(hello).getStatus().getCode());
    } catch (TException e) {
      throw new IOException(e);
    }
  }

  private static boolean usesTls(IoTDBConfig config) {
    boolean ofDataNode = HostMethod.CLIENT_TLS.method().getDeclaringClass() == IoTDBConfig.class;
    return (Boolean)
        HostMethod.CLIENT_TLS.call(
            ofDataNode ? config : CommonDescriptor.getInstance().getConfig());
  }
}
