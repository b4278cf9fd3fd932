package io.walfeed.host;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import net.bytebuddy.description.method.MethodDescription;
import org.jspecify.annotations.Nullable;

/**
 * The host's methods that differ between releases, and so are called by reflection. Those that do
 * not differ are called plainly, and {@link LinkCheck} vouches for them.
 */
enum HostMethod {
  REGION_ID(
      profile -> true,
      "String",
      new Signature(Names.REGION, "getDataRegionIdString", ""),
      new Signature(Names.REGION, "getDataRegionId", "")),
  SINK_PARAMETERS(
      profile -> true,
      "PipeParameters",
      new Signature(Names.PIPE, "getSinkParameters", ""),
      new Signature(Names.PIPE, "getConnectorParameters", "")),
  /** Its result's type has moved to another package. */
  DELETE_FROM_PIPE(
      profile -> true,
      "PlanNode",
      new Signature(
          "org.apache.iotdb.db.queryengine.plan.planner.plan.node.pipe.PipeEnrichedDeleteDataNode",
          "getDeleteDataNode",
          "")),
  /** Its owner is the one configuration or the other. */
  CLIENT_TLS(
      profile -> true,
      "boolean",
      new Signature("org.apache.iotdb.commons.conf.CommonConfig", "isEnableThriftClientSSL", ""),
      new Signature("org.apache.iotdb.db.conf.IoTDBConfig", "isEnableSSL", "")),
  PARSE_TIME(
      profile -> true,
      "static long",
      new Signature(
          "org.apache.iotdb.commons.queryengine.utils.DateTimeUtils", Names.TIME, "String"),
      new Signature("org.apache.iotdb.db.utils.DateTimeUtils", Names.TIME, "String")),
  /** Gives the indexes of the patterns that the user lacks the privilege on. */
  REFUSED_PATTERNS(
      profile -> true,
      "static List",
      new Signature(
          Names.AUTHORITY, "checkFullPathOrPatternListPermission", "String,List,PrivilegeType"),
      new Signature(Names.AUTHORITY, "checkPatternPermission", "String,List,PrivilegeType"),
      new Signature(Names.AUTHORITY, "checkPatternPermission", "String,List,int")),
  /** Throws for a user whom the ConfigNode does not know. */
  READABLE_PATHS(
      profile -> true,
      "static PathPatternTree",
      new Signature(Names.AUTHORITY, "getAuthorizedPathTree", "String,PrivilegeType"),
      new Signature(Names.AUTHORITY, "getAuthorizedPathTree", "String,int")),
  TAG_COLUMNS(
      HostProfile::tableModel,
      "List",
      new Signature(Names.TABLE, "getTagColumnSchemaList", ""),
      new Signature(Names.TABLE, "getIdColumnSchemaList", "")),
  HAS_TABLE_PRIVILEGE(
      HostProfile::tablePrivileges,
      "static boolean",
      new Signature(Names.AUTHORITY, "checkTablePermission", "String,String,String,PrivilegeType")),
  HAS_DATABASE_PRIVILEGE(
      HostProfile::tablePrivileges,
      "static boolean",
      new Signature(Names.AUTHORITY, "checkDBPermission", "String,String,PrivilegeType")),
  /** Users can be renamed since the release that brought the audit databases. */
  USER_ID(
      HostProfile::auditDatabases,
      "long",
      new Signature("org.apache.iotdb.db.protocol.session.IClientSession", "getUserId", "")),
  SUBSCRIPTION_ENABLED(HostProfile::subscriptionSwitch, "boolean", SubscriptionSwitch.GETTER);

  /** An enum's constants cannot use its own static fields. */
  private static final class Names {
    static final String REGION = "org.apache.iotdb.db.storageengine.dataregion.DataRegion";
    static final String PIPE = "org.apache.iotdb.commons.pipe.agent.task.meta.PipeStaticMeta";
    static final String AUTHORITY = "org.apache.iotdb.db.auth.AuthorityChecker";
    static final String TABLE = "org.apache.iotdb.commons.schema.table.TsTable";
    static final String TIME = "convertTimestampOrDatetimeStrToLongWithDefaultZone";
  }

  @SuppressWarnings("ImmutableEnumChecker") // The predicates have no state.
  private final Predicate<HostProfile> needed;

  /** The simple name of the type that it returns, after {@code static} if it is. */
  private final String returns;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<Signature> alternatives;

  /** Found at the first call: a class must not be loaded before the weaver is in place. */
  @SuppressWarnings("ImmutableEnumChecker")
  private volatile @Nullable Method resolved;

  HostMethod(Predicate<HostProfile> needed, String returns, Signature... alternatives) {
    this.needed = needed;
    this.returns = returns;
    this.alternatives = List.of(alternatives);
  }

  /** Throws {@link MisfitException} if such a host needs one that this host lacks. */
  static void requireAll(HostClasses host, HostProfile profile) {
    for (HostMethod method : values()) {
      if (method.needed.test(profile)) {
        host.choose(method.alternatives, method::isUsable);
      }
    }
  }

  private boolean isUsable(MethodDescription method) {
    String type = method.getReturnType().asErasure().getSimpleName();
    return method.isPublic() && returns.equals(method.isStatic() ? "static " + type : type);
  }

  /** The alternative that this DataNode has. */
  Method method() {
    Method method = resolved;
    if (method == null) {
      method =
          alternatives.stream()
              .flatMap(one -> declared(one).stream())
              .findFirst()
              .orElseThrow(() -> new IllegalStateException("the host has none of " + alternatives));
      resolved = method;
    }
    return method;
  }

  private List<Method> declared(Signature signature) {
    try {
      Class<?> type = Class.forName(signature.type(), false, HostMethod.class.getClassLoader());
      return Arrays.stream(type.getDeclaredMethods())
          .filter(
              method -> {
                MethodDescription description = new MethodDescription.ForLoadedMethod(method);
                return signature.matches(description) && isUsable(description);
              })
          .toList();
    } catch (ClassNotFoundException inAnotherRelease) {
      return List.of();
    }
  }

  /**
   * What the host throws is thrown.
   *
   * @param owner null for a static method
   */
  Object call(@Nullable Object owner, Object... arguments) {
    try {
      return Objects.requireNonNull(method().invoke(owner, arguments), name());
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof RuntimeException thrown
          ? thrown
          : new IllegalStateException(e.getCause());
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
