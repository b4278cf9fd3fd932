package io.walfeed.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.broker.HostAdapter;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerChannel;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.ConsumerDialect;
import io.walfeed.endpoint.official.HeartbeatForm;
import io.walfeed.group.GroupKey;
import io.walfeed.group.NodeRemoval;
import io.walfeed.group.Registration;
import io.walfeed.group.StoredRevision;
import io.walfeed.host.metadata.ConfigNodeRegistry;
import io.walfeed.host.metadata.PeerNodes;
import io.walfeed.host.metadata.StoredLogins;
import io.walfeed.host.rpc.RpcAdvice;
import io.walfeed.host.rpc.SubscriptionSwitch;
import io.walfeed.host.support.IotdbSyntax;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.support.TableCatalog;
import io.walfeed.host.wal.WalFollower;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.host.weave.HostProfile;
import io.walfeed.protocol.Feature;
import io.walfeed.topic.HostSyntax;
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
public final class IotdbHost implements HostAdapter {
  private static final long ADMINISTRATOR_ID = 0;

  private final HostProfile profile = RunningAgent.profile();
  private final NodeFacts facts;
  private final PeerNodes peers;

  IotdbHost(Settings settings) {
    peers = new PeerNodes(settings.trustStore());
    IoTDBConfig config = IoTDBDescriptor.getInstance().getConfig();
    CommonConfig common = CommonDescriptor.getInstance().getConfig();
    List<String> problems = new ArrayList<>();
    if (!WalFollower.hasConsensusWal()) {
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
        new NodeFacts(
            config.getDataNodeId(),
            // IoTDB's count of reboots is not available yet. Any number that differs between runs
            // will do.
            (int) (System.currentTimeMillis() / 100 & Integer.MAX_VALUE),
            config.getClusterId(),
            common.getTimestampPrecision(),
            Path.of(config.getSystemDir()),
            Arrays.stream(common.getWalDirs()).map(Path::of).toList(),
            config.getWalBufferSize(),
            config.getWalMode() == WALMode.SYNC,
            config.getThriftMaxFrameSize(),
            new NodeFacts.HostRelease(
                Agent.hostRelease(),
                profile.tableModel(),
                profile.attributesInWal(),
                SubscriptionSwitch.isOnInHost()),
            problems);
  }

  @Override
  public NodeFacts facts() {
    return facts;
  }

  @Override
  public HostSyntax syntax() {
    return new IotdbSyntax(facts.timePrecision(), profile.auditDatabases());
  }

  @Override
  public @Nullable String currentUser() {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    return session != null && session.isLogin() ? session.getUsername() : null;
  }

  @Override
  public @Nullable String currentAddress() {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    return session == null ? null : session.getClientAddress();
  }

  @Override
  public boolean isAdministrator() {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    if (session == null || !session.isLogin()) {
      return false;
    }
    // Compares ids where users can be renamed: the cached administrator's name may be stale, and
    // another user may have taken it.
    return profile.auditDatabases()
        ? (Long) HostMethod.USER_ID.call(session) == ADMINISTRATOR_ID
        : AuthorityChecker.SUPER_USER.equals(session.getUsername());
  }

  @Override
  public ConsumerDialect dialect() {
    return profile.consumers();
  }

  @Override
  public HeartbeatForm heartbeatForm() {
    return profile.heartbeat();
  }

  @Override
  public @Nullable String loginDialect() {
    return RpcAdvice.loginDialect();
  }

  @Override
  public boolean mayRead(String user, String pathPattern) {
    List<PartialPath> paths = List.of(IotdbSyntax.parse(pathPattern));
    try {
      // The first call throws for a user who has been dropped; the second would allow such a user
      // everything.
      HostMethod.READABLE_PATHS.call(null, user, readDataFor(HostMethod.READABLE_PATHS));
      Object refused =
          HostMethod.REFUSED_PATTERNS.call(
              null, user, paths, readDataFor(HostMethod.REFUSED_PATTERNS));
      return ((List<?>) refused).isEmpty();
    } catch (RuntimeException unknownUser) {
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
    return !profile.tablePrivileges() || TableCatalog.maySelect(user, database, table);
  }

  @Override
  public List<String> tableDatabases() {
    return profile.tableModel() ? TableCatalog.databases() : List.of();
  }

  @Override
  public List<String> tablesOf(String database) {
    return profile.tableModel() ? TableCatalog.namesIn(database) : List.of();
  }

  @Override
  public @Nullable StoredLogin storedLogin(String group) {
    return StoredLogins.of(group);
  }

  @Override
  public RpcReply forward(short type, ByteBuffer body) {
    // A consumer sends CLOSE to a DataNode that is being removed. IoTDB would take that for the
    // consumer's end, and unsubscribe it everywhere. A consumer that really ends tells the other
    // DataNodes too.
    if (type == PipeSubscribeRequestType.CLOSE.getType()
        && CommonDescriptor.getInstance().getConfig().getNodeStatus() == NodeStatus.Removing) {
      return RpcReply.ok(List.of());
    }
    return RpcAdvice.forward(type, body);
  }

  @Override
  public Set<String> subscribedTopics(String group, String consumer) {
    return SubscriptionAgent.consumer().getTopicNamesSubscribedByConsumer(group, consumer);
  }

  @Override
  public boolean lacksAgent(DataNodeInfo node) throws IOException {
    return peers.lacksAgent(node);
  }

  @Override
  public PeerChannel connect(DataNodeInfo node) throws IOException {
    return peers.connect(node);
  }

  @Override
  public List<DataNodeInfo> nodes() throws IOException {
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
  public StoredRevision recordRevision(StoredRevision revision) throws IOException {
    return ConfigNodeRegistry.recordRevision(revision);
  }

  @Override
  public void forgetRevision(StoredRevision revision) throws IOException {
    ConfigNodeRegistry.forgetRevision(revision);
  }

  @Override
  public Set<Feature> featuresOf(DataNodeInfo node) throws IOException {
    return peers.featuresOf(node);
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
