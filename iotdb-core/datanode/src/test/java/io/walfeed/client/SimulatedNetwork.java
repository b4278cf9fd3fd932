package io.walfeed.client;

import com.google.gson.JsonObject;
import io.walfeed.broker.Broker;
import io.walfeed.broker.BrokerRig;
import io.walfeed.broker.ClientConnection;
import io.walfeed.client.Transport.Channel;
import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.client.Transport.Response;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.RequestType;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;

/** Carries a client's requests straight into brokers, and loses some. A node's port is its id. */
final class SimulatedNetwork implements Transport {
  /** Is called once a broker has handled a request, and before the client has the reply. */
  interface Observer {
    void handled(RequestType type, ByteBuffer request, boolean succeeded) throws IOException;
  }

  final Set<Integer> down = new HashSet<>();
  Observer observer = (type, request, succeeded) -> {};

  /** One in so many requests, and as many replies, are lost with their connection. 0 is none. */
  int lossOneIn;

  /** Requests of these types are lost. */
  final Set<RequestType> blocked = new HashSet<>();

  int losses;

  private final Map<Integer, BrokerRig> nodes;
  private final Random random;
  private final List<BrokerChannel> channels = new ArrayList<>();

  /** The brokers have yet to notice that these are broken, and keep their members meanwhile. */
  private final List<BrokerChannel> halfOpen = new ArrayList<>();

  SimulatedNetwork(Map<Integer, BrokerRig> nodes, Random random) {
    this.nodes = nodes;
    this.random = random;
  }

  @Override
  public Channel connect(Dialing dialing, InetSocketAddress address, int timeoutMs)
      throws IOException {
    if (down.contains(address.getPort())) {
      throw new ConnectException("Connection refused");
    }
    BrokerChannel channel = new BrokerChannel(address.getPort());
    channels.add(channel);
    return channel;
  }

  void dropAConnection() {
    if (!channels.isEmpty()) {
      channels.get(random.nextInt(channels.size())).cut();
    }
  }

  void noticeBrokenConnections() {
    halfOpen.forEach(channel -> channel.broker.disconnected(channel.session));
    halfOpen.clear();
  }

  /** The node's process has ended, so its broker hears nothing more. */
  void takeDown(int node) {
    down.add(node);
    channels.removeIf(channel -> channel.node == node);
    halfOpen.removeIf(channel -> channel.node == node);
  }

  private final class BrokerChannel implements Channel {
    private final int node;
    private final Broker broker;
    private final ClientConnection session;
    private final Queue<Response> answers = new ArrayDeque<>();
    private boolean open = true;

    BrokerChannel(int node) {
      this.node = node;
      this.broker = nodes.get(node).broker();
      this.session = broker.connect();
    }

    void cut() {
      losses++;
      if (channels.remove(this)) {
        halfOpen.add(this);
      }
    }

    private void cross() throws IOException {
      if (lossOneIn > 0 && random.nextInt(lossOneIn) == 0) {
        cut();
      }
      if (!channels.contains(this)) {
        throw new EOFException();
      }
    }

    @Override
    public Response logIn(String user, String password, ReadTimeout patience) throws IOException {
      cross();
      return new Response(RequestType.STATUS_OK, null, List.of());
    }

    /** The broker answers at once, so an answer that is read steps later may be out of date. */
    @Override
    public void send(RequestType type, ByteBuffer body) throws IOException {
      if (blocked.contains(type)) {
        cut();
      }
      cross();
      RpcReply reply =
          broker.handle(session, type.code(), type == RequestType.POLL ? withoutWait(body) : body);
      List<ByteBuffer> copies = new ArrayList<>();
      for (ByteBuffer buffer : reply.body()) {
        copies.add(ByteBuffer.allocate(buffer.remaining()).put(buffer.duplicate()).flip());
      }
      session.replyMemory().release();
      observer.handled(type, body, reply.status() == RequestType.STATUS_OK);
      answers.add(new Response(reply.status(), reply.message(), copies));
    }

    @Override
    public Response receive(ReadTimeout patience) throws IOException {
      cross();
      return answers.remove();
    }

    /** A broker holds a poll by the real clock. */
    private static ByteBuffer withoutWait(ByteBuffer poll) {
      JsonObject json = Codec.decode(poll, JsonObject.class);
      json.addProperty("maxWaitMs", 0);
      json.remove("quietWaitMs");
      return Codec.encode(json);
    }

    @Override
    public void ping(ReadTimeout patience) throws IOException {
      cross();
    }

    @Override
    public boolean isOpen() {
      return open;
    }

    @Override
    public void close() {
      open = false;
      if (channels.remove(this)) {
        broker.disconnected(session);
      }
    }
  }
}
