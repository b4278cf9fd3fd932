package io.walfeed.host;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Every place at which the agent enters IoTDB. */
final class Hooks {
  /**
   * Added to the classes of {@link #WITH_STATE}, to find a region's {@link WalFollower} at once.
   */
  static final String STATE_FIELD = "walfeed$follower";

  private static final String DB = "org.apache.iotdb.db.";
  private static final String META = "org.apache.iotdb.commons.subscription.meta.consumer.";
  private static final String REGION = DB + "storageengine.dataregion.";
  private static final String WAL_MANAGER = REGION + "wal.WALManager";
  private static final String WAL_BUFFER = REGION + "wal.buffer.WALBuffer";
  private static final String WAL_BUFFER_BASE = REGION + "wal.buffer.AbstractWALBuffer";
  private static final String WAL_WRITER = REGION + "wal.io.WALWriter";
  private static final String WAL_QUEUE = REGION + "wal.utils.MemoryControlledWALEntryQueue";
  private static final String CLIENT_RPC = DB + "protocol.thrift.impl.ClientRPCServiceImpl";
  private static final String INTERNAL_RPC =
      DB + "protocol.thrift.impl.DataNodeInternalRPCServiceImpl";
  private static final String FRAMES = "org.apache.iotdb.rpc.TElasticFramedTransport";
  private static final String TOPICS = DB + "subscription.agent.SubscriptionTopicAgent";
  private static final String CONSUMERS = DB + "subscription.agent.SubscriptionConsumerAgent";
  private static final String PIPE_TASKS = DB + "pipe.agent.task.PipeDataNodeTaskAgent";

  static final Set<String> WITH_STATE = Set.of(WAL_WRITER, WAL_QUEUE);

  /** The private fields that {@link Fields#read} is asked for. */
  private static final Map<String, List<String>> FIELDS_READ =
      Map.of(
          META + "ConsumerGroupMeta", List.of("consumerIdToConsumerMeta"),
          META + "ConsumerMeta", List.of("config"));

  private static final Map<String, List<String>> TABLE_FIELDS_READ =
      Map.of(
          DB + "schemaengine.table.DataNodeTableCache", List.of("databaseTableMap"),
          REGION + "modification.DeletionPredicate", List.of("idPredicate"),
          REGION + "modification.IDPredicate$And", List.of("predicates"),
          REGION + "modification.IDPredicate$FullExactMatch", List.of("deviceID"),
          REGION + "modification.IDPredicate$SegmentExactMatch",
              List.of("pattern", "segmentIndex"));

  private static final List<Hook> ON_EVERY_HOST =
      List.of(
          new Hook(WAL_MANAGER, "start", "", Lifecycle.BeforeWalRecovery.class),
          new Hook(
              DB + "subscription.agent.SubscriptionRuntimeAgent",
              "start",
              "",
              Lifecycle.AfterMetadata.class),
          new Hook(INTERNAL_RPC, "stopAndClearDataNode", "", Lifecycle.BeforeRemoval.class),
          new Hook(
              WAL_BUFFER,
              "<init>",
              "String,String,CheckpointManager,long,long",
              WalAdvice.Opened.class),
          new Hook(WAL_BUFFER_BASE, "rollLogWriter", "long,WALFileStatus", WalAdvice.Rolled.class),
          new Hook(WAL_WRITER, "write", "ByteBuffer,WALMetaData", WalAdvice.Written.class),
          new Hook(WAL_QUEUE, "put", "WALEntry", WalAdvice.Put.class),
          new Hook(WAL_QUEUE, "take", "", WalAdvice.Take.class),
          new Hook(WAL_QUEUE, "poll", "long,TimeUnit", WalAdvice.Poll.class),
          new Hook(WAL_MANAGER, "deleteWALNode", "String", WalAdvice.Deleted.class),
          new Hook(
              DB + "consensus.statemachine.dataregion.IoTConsensusDataRegionStateMachine",
              "write",
              "IConsensusRequest",
              Deletes.AroundWrite.class),
          new Hook(
              "org.apache.iotdb.consensus.iot.IoTConsensusServerImpl",
              "syncLog",
              "int,IConsensusRequest",
              Deletes.AroundReplication.class),
          new Hook(
              overloads(
                  REGION + "DataRegion",
                  "loadNewTsFile",
                  "TsFileResource,boolean,boolean,boolean,Optional",
                  "TsFileResource,boolean,boolean,boolean",
                  "TsFileResource,boolean,boolean"),
              Loads.AroundLoad.class),
          new Hook(
              overloads(
                  DB + "storageengine.StorageEngine",
                  "executeLoadCommand",
                  "LoadCommand,String,boolean,Map",
                  "LoadCommand,String,boolean,ProgressIndex"),
              Loads.AroundCommand.class),
          new Hook(
              DB + "queryengine.plan.scheduler.load.LoadTsFileDispatcherImpl",
              "dispatchCommand",
              "TLoadCommandReq,Set",
              Loads.AfterDispatch.class),
          new Hook(
              INTERNAL_RPC, "deleteRegion", "TConsensusGroupId", Drops.BeforeRegionDeleted.class),
          new Hook(CLIENT_RPC, "openSession", "TSOpenSessionReq", Rpc.OpenSession.class),
          new Hook(CLIENT_RPC, "pipeSubscribe", "TPipeSubscribeReq", Rpc.Subscribe.class),
          new Hook(FRAMES, "write", "byte[],int,int", GatherWrite.Write.class),
          new Hook(FRAMES, "flush", "", GatherWrite.Flush.class),
          new Hook(
              "org.apache.iotdb.rpc.TCompressedElasticFramedTransport",
              "flush",
              "",
              GatherWrite.CompressedFlush.class),
          new Hook(CLIENT_RPC, "handleClientExit", "", Rpc.Exit.class),
          new Hook(
              DB + "queryengine.plan.execution.config.executor.ClusterConfigTaskExecutor",
              "createTopic",
              "CreateTopicStatement",
              Metadata.CreateTopic.class),
          new Hook(
              TOPICS,
              "handleSingleTopicMetaChangesInternal",
              "TopicMeta",
              Metadata.TopicChanged.class),
          new Hook(TOPICS, "handleDropTopic", "String", Metadata.TopicDropped.class),
          new Hook(
              CONSUMERS,
              "handleSingleConsumerGroupMetaChanges",
              "ConsumerGroupMeta",
              Metadata.GroupChanged.class),
          new Hook(
              CONSUMERS, "handleConsumerGroupMetaChanges", "List", Metadata.GroupsListed.class),
          new Hook(PIPE_TASKS, "buildPipeTasks", "PipeMeta", Pipes.BuildTasks.class),
          new Hook(
              PIPE_TASKS,
              "createPipeTask",
              "int,PipeStaticMeta,PipeTaskMeta",
              Pipes.CreateTask.class),
          new Hook(
              List.of(listeningFilter("source"), listeningFilter("extractor")),
              Pipes.Listen.class));

  private Hooks() {}

  static List<Hook> of(HostProfile profile) {
    List<Hook> hooks = new ArrayList<>(ON_EVERY_HOST);
    if (profile.tableModel()) {
      hooks.add(
          new Hook(
              INTERNAL_RPC,
              "invalidateColumnCache",
              "TInvalidateColumnCacheReq",
              AttributeDrops.AfterColumnInvalidated.class));
    }
    if (profile.subscriptionSwitch()) {
      hooks.add(new Hook(List.of(SubscriptionSwitch.GETTER), SubscriptionSwitch.Getter.class));
      hooks.add(
          new Hook(
              "org.apache.iotdb.commons.pipe.agent.task.PipeTaskAgent",
              "executeSinglePipeMetaChanges",
              "PipeMeta",
              SubscriptionSwitch.AroundPipeChange.class));
    }
    return hooks;
  }

  static Map<String, List<String>> fieldsRead(HostProfile profile) {
    Map<String, List<String>> fields = new TreeMap<>(FIELDS_READ);
    if (profile.tableModel()) {
      fields.putAll(TABLE_FIELDS_READ);
    }
    return fields;
  }

  /** The agent's classes that name what such a host lacks. Nothing calls them there. */
  static Set<String> unusedClasses(HostProfile profile) {
    return profile.tableModel()
        ? Set.of()
        : Set.of(
            "io.walfeed.host.Tables",
            "io.walfeed.host.TableDeletes",
            "io.walfeed.host.AttributeDrops");
  }

  private static List<Signature> overloads(String type, String method, String... parameters) {
    return Stream.of(parameters).map(each -> new Signature(type, method, each)).toList();
  }

  private static Signature listeningFilter(String folder) {
    return new Signature(
        DB + "pipe." + folder + ".dataregion.DataRegionListeningFilter",
        "shouldDataRegionBeListened",
        "PipeParameters,DataRegionId");
  }
}
