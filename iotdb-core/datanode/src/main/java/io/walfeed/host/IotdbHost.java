package io.walfeed.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.broker.GroupKey;
import io.walfeed.broker.Host;
import io.walfeed.broker.NodeRemoval;
import io.walfeed.broker.Registration;
import io.walfeed.broker.Reply;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.topic.Syntax;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.iotdb.commons.auth.entity.PrivilegeType;
import org.apache.iotdb.commons.cluster.NodeStatus;
import org.apache.iotdb.commons.conf.CommonConfig;
import org.apache.iotdb.commons.conf.CommonDescriptor;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.consensus.ConsensusFactory;
import org.apache.iotdb.db.auth.AuthorityChecker;
import org.apache.iotdb.db.conf.IoTDBConfig;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.db.protocol.session.IClientSession;
import org.apache.iotdb.db.protocol.session.SessionManager;
import org.apache.iotdb.db.storageengine.dataregion.wal.utils.WALMode;
import org.apache.iotdb.db.subscription.agent.SubscriptionAgent;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeRequestType;
import org.jspecify.annotations.Nullable;

/** The DataNode, as the broker sees it. */
final class IotdbHost implements Host {
  private static final long ADMINISTRATOR_ID = 0;

  private final HostProfile profile = Agent.profile();
  private final Facts facts;

  IotdbHost() {
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    CommonConfig common = CommonDescriptor.getInstance().getConfig();
    List<String> problems = new ArrayList<>();
    if (!hasConsensusWal()) {
      problems.add(
          "incremental topics need the WAL of IoTConsensus, but data_region_consensus_protocol_class is %s and wal_mode is %s"
              .formatted(config.getDataRegionConsensusProtocolClass(), config.getWalMode()));
    }
    if (!Charset.defaultCharset().equals(UTF_8)) {
      problems.add(
          "IoTDB writes its WAL in the JVM's charset, %s; start it with -Dfile.encoding=UTF-8"
              .formatted(Charset.defaultCharset()));
    }
    facts =
        new Facts(
            config.getDataNodeId(),
            // The host's own count is not ready yet. Any number will do that differs between runs.
            (int) (System.currentTimeMillis() / 100 & Integer.MAX_VALUE),
            config.getClusterId(),
            common.getTimestampPrecision(),
            Path.of(config.getSystemDir()),
            Arrays.stream(common.getWalDirs()).map(Path::of).toList(),
            config.getWalBufferSize(),
            config.getThriftMaxFrameSize(),
            new Replies.Iotdb(
                Agent.hostRelease(),
                profile.tableModel(),
                profile.attributesInWal(),
                SubscriptionSwitch.isOnInHost()),
            profile.consumers(),
            profile.heartbeat(),
            problems);
  }

  static boolean hasConsensusWal() {
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    return config.getWalMode() != WALMode.DISABLE
        && config.getDataRegionConsensusProtocolClass().equals(ConsensusFactory.IOT_CONSENSUS);
  }

  @Override
  public Facts facts() {
    return facts;
  }

  @Override
  public Syntax syntax() {
    return new IotdbSyntax(facts.timePrecision(), profile.auditDatabases());
  }

  @Override
  public @Nullable String currentUser() {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    return session != null && session.isLogin() ? session.getUsername() : null;
  }

  @Override
  public boolean isAdministrator() {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    if (session == null || !session.isLogin()) {
      return false;
    }
    // The administrator's name lags behind a rename, and another user may have taken it by then.
    return profile.auditDatabases()
        ? (Long) HostMethod.USER_ID.call(session) == ADMINISTRATOR_ID
        : AuthorityChecker.SUPER_USER.equals(session.getUsername());
  }

  @Override
  public @Nullable String loginDialect() {
    return Rpc.loginDialect();
  }

  @Override
  public boolean mayRead(String user, String pathPattern) {
    List<PartialPath> paths = List.of(IotdbSyntax.parse(pathPattern));
    try {
      // The second call alone would refuse nothing to a user who has been dropped.
      HostMethod.READABLE_PATHS.call(null, user, readDataFor(HostMethod.READABLE_PATHS));
      Object refused =
          HostMethod.REFUSED_PATTERNS.call(
              null, user, paths, readDataFor(HostMethod.REFUSED_PATTERNS));
      return ((List<?>) refused).isEmpty();
    } catch (RuntimeException notVouchedFor) {
      return false;
    }
  }

  /**
   * Earlier releases take a privilege's ordinal as the last argument, and later ones the constant.
   */
  private static Object readDataFor(HostMethod check) {
    Class<?>[] parameters = check.method().getParameterTypes();
    return parameters[parameters.length - 1] == int.class
        ? PrivilegeType.READ_DATA.ordinal()
        : PrivilegeType.READ_DATA;
  }

  @Override
  public boolean maySelect(String user, String database, @Nullable String table) {
    return !profile.tablePrivileges() || Tables.maySelect(user, database, table);
  }

  @Override
  public List<String> tableDatabases() {
    return profile.tableModel() ? Tables.databases() : List.of();
  }

  @Override
  public List<String> tablesOf(String database) {
    return profile.tableModel() ? Tables.namesIn(database) : List.of();
  }

  @Override
  public @Nullable StoredLogin storedLogin(String group) {
    return StoredLogins.of(group);
  }

  @Override
  public Reply stock(short type, ByteBuffer body) {
    // A consumer closes its connection to a node that is being removed. The host would take that
    // for the consumer's end, and unsubscribe it everywhere. A real end reaches other nodes too.
    if (type == PipeSubscribeRequestType.CLOSE.getType()
        && CommonDescriptor.getInstance().getConfig().getNodeStatus() == NodeStatus.Removing) {
      return new Reply(RequestType.STATUS_OK, null, List.of());
    }
    return Rpc.stock(type, body);
  }

  @Override
  public Set<String> subscribedTopics(String group, String consumer) {
    return SubscriptionAgent.consumer().getTopicNamesSubscribedByConsumer(group, consumer);
  }

  @Override
  public boolean lacksAgent(Replies.Node node) throws IOException {
    return Peers.lacksAgent(node);
  }

  @Override
  public List<Replies.Node> nodes() throws IOException {
    return ConfigNodeRegistry.nodes();
  }

  @Override
  public void register(Registration registration) throws IOException {
    ConfigNodeRegistry.register(registration);
  }

  @Override
  public void unregister(GroupKey key) throws IOException {
    ConfigNodeRegistry.unregister(key);
  }

  @Override
  public boolean hasTopic(String name, long createdMs) throws IOException {
    return ConfigNodeRegistry.hasTopic(name, createdMs);
  }

  @Override
  public void recordRemoval(NodeRemoval removal) throws IOException {
    ConfigNodeRegistry.recordRemoval(removal);
  }
}
