package io.walfeed.host;

/** What each release of IoTDB has changed, of all that the agent touches. */
final class StandIns {
  static final String AUTHORITY = "db.auth.AuthorityChecker";
  static final String PRIVILEGE = "commons.auth.entity.PrivilegeType";
  static final String REGION = "db.storageengine.dataregion.DataRegion";
  static final String SWITCH = "commons.subscription.config.SubscriptionConfig";
  static final String WAL_FORMATS = "db.storageengine.dataregion.wal.io.WALFileVersion";

  private static final String STRING = "java.lang.String";
  private static final String HEARTBEAT =
      "rpc.subscription.payload.response.PipeSubscribeHeartbeatResp";
  private static final String PATTERNS = "(" + STRING + ",java.util.List," + PRIVILEGE + ")";
  private static final String LOAD =
      "void loadNewTsFile(db.storageengine.dataregion.tsfile.TsFileResource,boolean,boolean,boolean";

  private StandIns() {}

  static StandInHost v204() {
    return new StandInHost()
        .withField(PRIVILEGE, "SELECT")
        .withMethod(
            AUTHORITY,
            "static commons.path.PathPatternTree getAuthorizedPathTree(%s,%s)"
                .formatted(STRING, PRIVILEGE))
        .withMethod(AUTHORITY, "static java.util.List checkPatternPermission" + PATTERNS)
        .withMethod(
            AUTHORITY,
            "static boolean checkTablePermission(%1$s,%1$s,%1$s,%2$s)".formatted(STRING, PRIVILEGE))
        .withMethod(
            AUTHORITY,
            "static boolean checkDBPermission(%1$s,%1$s,%2$s)".formatted(STRING, PRIVILEGE))
        .withMethod(
            "db.queryengine.plan.statement.crud.InsertBaseStatement",
            "void removeAttributeColumns()")
        .withMethod(
            "rpc.subscription.payload.poll.TabletsPayload", "java.util.Map getTabletsWithDBInfo()")
        .withField(HEARTBEAT, "endPoints");
  }

  static StandInHost v205() {
    return withChangesOfMid2025(v204())
        .withoutMember(AUTHORITY, "checkPatternPermission")
        .withMethod(
            AUTHORITY, "static java.util.List checkFullPathOrPatternListPermission" + PATTERNS)
        .withoutMember("commons.schema.table.TsTable", "getIdColumnSchemaList")
        .withMethod("commons.schema.table.TsTable", "java.util.List getTagColumnSchemaList()");
  }

  static StandInHost v208() {
    String pipe = "commons.pipe.agent.task.meta.PipeStaticMeta";
    return withSourcesAndSinks(v205())
        .withField(PRIVILEGE, "AUDIT")
        .withMethod("db.protocol.session.IClientSession", "long getUserId()")
        .withoutMember(pipe, "getConnectorParameters")
        .withMethod(pipe, "pipe.api.customizer.parameter.PipeParameters getSinkParameters()")
        .withoutMember("db.conf.IoTDBConfig", "isEnableSSL")
        .withMethod("commons.conf.CommonConfig", "boolean isEnableThriftClientSSL()");
  }

  static StandInHost v2010() {
    return v208()
        .withMethod(REGION, "int getDataRegionId()")
        .withMethod(REGION, LOAD + ",java.util.Optional)")
        .moved("db.utils.DateTimeUtils", "commons.queryengine.utils.DateTimeUtils");
  }

  static StandInHost v13() {
    return withSourcesAndSinks(withChangesOfMid2025(new StandInHost()))
        .withField(HEARTBEAT, "endPoints")
        .withoutMember("commons.path.PathPatternNode", "childrenNamesWithNonTrivialWildcard")
        .withoutMember(
            "db.storageengine.dataregion.wal.buffer.WALEntryType", "RELATIONAL_DELETE_DATA_NODE")
        .withoutMember(
            "db.protocol.thrift.impl.DataNodeInternalRPCServiceImpl", "invalidateColumnCache")
        .withoutMember("org.apache.tsfile.file.metadata.IDeviceID", "getTableName")
        .without(
            "commons.schema.table.",
            "commons.pipe.datastructure.pattern.",
            "db.schemaengine.table.",
            "db.queryengine.plan.planner.plan.node.write.Relational",
            "db.storageengine.dataregion.modification.IDPredicate",
            "db.storageengine.dataregion.modification.DeletionPredicate",
            "db.storageengine.dataregion.modification.TableDeletionEntry",
            "mpp.rpc.thrift.TInvalidateColumnCacheReq");
  }

  /** Both branches got these. */
  private static StandInHost withChangesOfMid2025(StandInHost host) {
    return host.withField("rpc.TSStatusCode", "SUBSCRIPTION_NOT_ENABLED_ERROR")
        .withMethod(SWITCH, "boolean getSubscriptionEnabled()")
        .withField(HEARTBEAT, "topicNamesToUnsubscribe")
        .withMethod(REGION, LOAD + ")")
        .withMethod(
            "db.storageengine.StorageEngine",
            "common.rpc.thrift.TSStatus executeLoadCommand(db.queryengine.plan.scheduler.load.LoadTsFileScheduler$LoadCommand,"
                + "java.lang.String,boolean,java.util.Map)");
  }

  private static StandInHost withSourcesAndSinks(StandInHost host) {
    return host.moved(
            "db.pipe.extractor.dataregion.DataRegionListeningFilter",
            "db.pipe.source.dataregion.DataRegionListeningFilter")
        .withoutMember(REGION, "getDataRegionId")
        .withMethod(REGION, STRING + " getDataRegionIdString()");
  }
}
