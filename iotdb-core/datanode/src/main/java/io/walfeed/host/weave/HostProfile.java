package io.walfeed.host.weave;

import io.walfeed.endpoint.official.ConsumerDialect;
import io.walfeed.endpoint.official.HeartbeatForm;
import java.util.Set;
import net.bytebuddy.description.field.FieldDescription;

/**
 * The features in which releases of IoTDB differ. It is read from the host's classes, never from a
 * version, since vendors and branches number their builds freely.
 *
 * <p>Each feature is detected by another member than the one that the agent calls. If the called
 * one is renamed, the agent therefore stays off, instead of assuming that the feature is absent.
 *
 * @param tableModel false on 1.3
 * @param tablePrivileges from 2.0.2
 * @param auditDatabases from 2.0.8, where reading them needs a privilege of its own
 * @param attributesInWal until 2.0.2
 * @param subscriptionSwitch from 2.0.5, and on the late 1.3 branch
 * @param partialWildcards whether a delete finds flushed rows by a level such as {@code v*}; not on
 *     1.3
 * @param consumers the dialect of the host's own subscription
 */
public record HostProfile(
    boolean tableModel,
    boolean tablePrivileges,
    boolean auditDatabases,
    boolean attributesInWal,
    boolean subscriptionSwitch,
    boolean partialWildcards,
    ConsumerDialect consumers,
    HeartbeatForm heartbeat) {
  private static final String DB = "org.apache.iotdb.db.";
  private static final String PRIVILEGES = "org.apache.iotdb.commons.auth.entity.PrivilegeType";
  private static final String WAL_FORMATS = DB + "storageengine.dataregion.wal.io.WALFileVersion";
  private static final String ENTRY_TYPES = DB + "storageengine.dataregion.wal.buffer.WALEntryType";
  private static final String SUBSCRIPTION = "org.apache.iotdb.rpc.subscription.";
  private static final String HEARTBEAT =
      SUBSCRIPTION + "payload.response.PipeSubscribeHeartbeatResp";
  private static final Set<String> KNOWN_WAL_FORMATS = Set.of("V1", "V2");

  /**
   * Throws {@link UnsupportedHostException} for a host whose WAL or consumers the agent would
   * misread.
   */
  public static HostProfile of(HostClasses host) {
    requireKnownWal(host);
    if (host.hasField(
        SUBSCRIPTION + "payload.poll.SubscriptionCommitContext", "SERIALIZATION_VERSION")) {
      throw new UnsupportedHostException(
          "the host's consumers commit in a later form than the agent knows");
    }
    boolean tableModel = host.hasField(ENTRY_TYPES, "RELATIONAL_DELETE_DATA_NODE");
    return new HostProfile(
        tableModel,
        host.hasField(PRIVILEGES, "SELECT"),
        host.hasField(PRIVILEGES, "AUDIT"),
        tableModel
            && !host.hasMethod(
                DB + "queryengine.plan.statement.crud.InsertBaseStatement",
                "removeAttributeColumns"),
        host.hasField("org.apache.iotdb.rpc.TSStatusCode", "SUBSCRIPTION_NOT_ENABLED_ERROR"),
        host.hasField(
            "org.apache.iotdb.commons.path.PathPatternNode", "childrenNamesWithNonTrivialWildcard"),
        consumersOf(host, tableModel),
        heartbeatOf(host));
  }

  private static void requireKnownWal(HostClasses host) {
    for (FieldDescription format : host.describe(WAL_FORMATS).getDeclaredFields()) {
      if (format.isEnum() && !KNOWN_WAL_FORMATS.contains(format.getName())) {
        throw new UnsupportedHostException(
            "the host writes its WAL as " + format.getName() + "-WAL, and the agent reads V2-WAL");
      }
    }
    host.requireField(WAL_FORMATS, "V2");
  }

  private static ConsumerDialect consumersOf(HostClasses host, boolean tableModel) {
    if (!tableModel) {
      return ConsumerDialect.TREE_ONLY;
    }
    return host.hasMethod(SUBSCRIPTION + "payload.poll.TabletsPayload", "getTabletsWithDBInfo")
        ? ConsumerDialect.CURRENT
        : ConsumerDialect.LEGACY;
  }

  private static HeartbeatForm heartbeatOf(HostClasses host) {
    if (host.hasField(HEARTBEAT, "topicNamesToUnsubscribe")) {
      return HeartbeatForm.WHOLE;
    }
    return host.hasField(HEARTBEAT, "endPoints")
        ? HeartbeatForm.TOPICS_AND_NODES
        : HeartbeatForm.TOPICS;
  }
}
