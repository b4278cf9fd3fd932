package io.walfeed.host.weave;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import net.bytebuddy.description.method.MethodDescription;
import org.jspecify.annotations.Nullable;

/**
 * IoTDB's methods that differ between releases, and so are called by reflection. The others are
 * called directly, and {@link LinkCheck} checks that they exist.
 */
public enum HostMethod {
  REGION_ID(
      profile -> true,
      "String",
      new MethodSignature(HostNames.REGION, "getDataRegionIdString", ""),
      new MethodSignature(HostNames.REGION, "getDataRegionId", "")),
  SINK_PARAMETERS(
      profile -> true,
      "PipeParameters",
      new MethodSignature(HostNames.PIPE, "getSinkParameters", ""),
      new MethodSignature(HostNames.PIPE, "getConnectorParameters", "")),
  /** Its result's type has moved to another package. */
  DELETE_FROM_PIPE(
      profile -> true,
      "PlanNode",
      new MethodSignature(
          "org.apache.iotdb.db.queryengine.plan.planner.plan.node.pipe.PipeEnrichedDeleteDataNode",
          "getDeleteDataNode",
          "")),
  /** Declared by CommonConfig or by IoTDBConfig, depending on the release. */
  CLIENT_TLS(
      profile -> true,
      "boolean",
      new MethodSignature(
          "org.apache.iotdb.commons.conf.CommonConfig", "isEnableThriftClientSSL", ""),
      new MethodSignature("org.apache.iotdb.db.conf.IoTDBConfig", "isEnableSSL", "")),
  PARSE_TIME(
      profile -> true,
      "static long",
      new MethodSignature(
          "org.apache.iotdb.commons.queryengine.utils.DateTimeUtils", HostNames.TIME, "String"),
      new MethodSignature("org.apache.iotdb.db.utils.DateTimeUtils", HostNames.TIME, "String")),
  /** Gives the indexes of the patterns that the user lacks the privilege on. */
  REFUSED_PATTERNS(
      profile -> true,
      "static List",
      new MethodSignature(
          HostNames.AUTHORITY, "checkFullPathOrPatternListPermission", "String,List,PrivilegeType"),
      new MethodSignature(
          HostNames.AUTHORITY, "checkPatternPermission", "String,List,PrivilegeType"),
      new MethodSignature(HostNames.AUTHORITY, "checkPatternPermission", "String,List,int")),
  /** Throws for a user whom the ConfigNode does not know. */
  READABLE_PATHS(
      profile -> true,
      "static PathPatternTree",
      new MethodSignature(HostNames.AUTHORITY, "getAuthorizedPathTree", "String,PrivilegeType"),
      new MethodSignature(HostNames.AUTHORITY, "getAuthorizedPathTree", "String,int")),
  TAG_COLUMNS(
      HostProfile::tableModel,
      "List",
      new MethodSignature(HostNames.TABLE, "getTagColumnSchemaList", ""),
      new MethodSignature(HostNames.TABLE, "getIdColumnSchemaList", "")),
  HAS_TABLE_PRIVILEGE(
      HostProfile::tablePrivileges,
      "static boolean",
      new MethodSignature(
          HostNames.AUTHORITY, "checkTablePermission", "String,String,String,PrivilegeType")),
  HAS_DATABASE_PRIVILEGE(
      HostProfile::tablePrivileges,
      "static boolean",
      new MethodSignature(HostNames.AUTHORITY, "checkDBPermission", "String,String,PrivilegeType")),
  /** Needed where users can be renamed, which came in the same release as the audit databases. */
  USER_ID(
      HostProfile::auditDatabases,
      "long",
      new MethodSignature("org.apache.iotdb.db.protocol.session.IClientSession", "getUserId", "")),
  SUBSCRIPTION_ENABLED(
      HostProfile::subscriptionSwitch,
      "boolean",
      new MethodSignature(
          "org.apache.iotdb.commons.subscription.config.SubscriptionConfig",
          "getSubscriptionEnabled",
          ""));

  /** An enum's constants cannot use its own static fields. */
  private static final class HostNames {
    static final String REGION = "org.apache.iotdb.db.storageengine.dataregion.DataRegion";
    static final String PIPE = "org.apache.iotdb.commons.pipe.agent.task.meta.PipeStaticMeta";
    static final String AUTHORITY = "org.apache.iotdb.db.auth.AuthorityChecker";
    static final String TABLE = "org.apache.iotdb.commons.schema.table.TsTable";
    static final String TIME = "convertTimestampOrDatetimeStrToLongWithDefaultZone";
  }

  @SuppressWarnings("ImmutableEnumChecker") // The predicates have no state.
  private final Predicate<HostProfile> neededOn;

  /** The simple name of the type that it returns, after {@code static} if it is. */
  private final String returns;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<MethodSignature> alternatives;

  /** Found at the first call: a class must not be loaded before the weaver is in place. */
  @SuppressWarnings("ImmutableEnumChecker")
  private volatile @Nullable Method resolved;

  HostMethod(Predicate<HostProfile> needed, String returns, MethodSignature... alternatives) {
    this.neededOn = needed;
    this.returns = returns;
    this.alternatives = List.of(alternatives);
  }

  /** Throws {@link UnsupportedHostException} if IoTDB lacks a method that its profile calls for. */
  public static void requireAll(HostClasses host, HostProfile profile) {
    for (HostMethod method : values()) {
      if (method.neededOn.test(profile)) {
        host.choose(method.alternatives, method::isUsable);
      }
    }
  }

  public List<MethodSignature> alternatives() {
    return alternatives;
  }

  private boolean isUsable(MethodDescription method) {
    String type = method.getReturnType().asErasure().getSimpleName();
    return method.isPublic() && returns.equals(method.isStatic() ? "static " + type : type);
  }

  /** The alternative that this DataNode has. */
  public Method method() {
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

  private List<Method> declared(MethodSignature signature) {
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
   * Calls the method, and rethrows what it throws.
   *
   * @param owner null for a static method
   */
  public Object call(@Nullable Object owner, Object... arguments) {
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
