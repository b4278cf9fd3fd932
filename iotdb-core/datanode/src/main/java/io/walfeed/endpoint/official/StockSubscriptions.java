package io.walfeed.endpoint.official;

import io.walfeed.endpoint.RpcReply;
import java.nio.ByteBuffer;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** IoTDB's own subscription service. It keeps all consumers, and serves the stock topics. */
public interface StockSubscriptions {
  /** Which parts of a login the ConfigNode has stored with the members of a consumer group. */
  record StoredLogin(boolean user, boolean password) {}

  /** Whether it serves {@code live} and {@code snapshot} topics, which a setting can switch off. */
  boolean servesStockTopics();

  /** The dialect in which it writes messages. */
  ConsumerDialect dialect();

  HeartbeatForm heartbeatForm();

  /** The SQL dialect that the calling thread's connection logged in with. Null for a 1.3 client. */
  @Nullable String loginDialect();

  /** Null for a consumer group that has no members. */
  @Nullable StoredLogin storedLogin(String group);

  Set<String> subscribedTopics(String group, String consumer);

  /** Lets it answer a request of the calling thread's connection. */
  RpcReply forward(short type, ByteBuffer body);
}
