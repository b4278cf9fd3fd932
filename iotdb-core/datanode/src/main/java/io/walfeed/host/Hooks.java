package io.walfeed.host;

import io.walfeed.host.events.AttributeDropCapture;
import io.walfeed.host.events.ConsensusAdvice;
import io.walfeed.host.events.DatabaseDropCapture;
import io.walfeed.host.events.LoadCapture;
import io.walfeed.host.metadata.MetadataAdvice;
import io.walfeed.host.metadata.PipeSuppression;
import io.walfeed.host.rpc.GatherWrite;
import io.walfeed.host.rpc.RpcAdvice;
import io.walfeed.host.rpc.SubscriptionSwitch;
import io.walfeed.host.wal.WalAdvice;
import io.walfeed.host.wal.WalFollower;
import io.walfeed.host.weave.Hook;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.host.weave.HostProfile;
import io.walfeed.host.weave.MethodSignature;
import io.walfeed.host.weave.Weaver;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Every method of IoTDB that gets advice, and the private fields that the agent reads. */
final class Hooks {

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
  private static final String CONSENSUS = "org.apache.iotdb.consensus.iot.IoTConsensusServerImpl";
  private static final String FRAMES = "org.apache.iotdb.rpc.TElasticFramedTransport";
  private static final String TOPICS = DB + "subscription.agent.SubscriptionTopicAgent";
  private static final String CONSUMERS = DB + "subscription.agent.SubscriptionConsumerAgent";
  private static final String PIPE_TASKS = DB + "pipe.agent.task.PipeDataNodeTaskAgent";

  /** Lets the advice on a write find its region without a look-up. */
  static final Weaver.AddedField FOLLOWER_FIELD =
      new Weaver.AddedField(Set.of(WAL_WRITER, WAL_QUEUE), WalFollower.FIELD, WalFollower.class);

  /** The fields that {@code PrivateFields} reads, by class. */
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
          new Hook(WAL_MANAGER, "start", "", LifecycleAdvice.BeforeWalRecovery.class),
          new Hook(
              DB + "subscription.agent.SubscriptionRuntimeAgent",
              "start",
              "",
              LifecycleAdvice.AfterMetadata.class),
          new Hook(INTERNAL_RPC, "stopAndClearDataNode", "", LifecycleAdvice.BeforeRemoval.class),
          new Hook(
              WAL_BUFFER,
              "<init>",
              "String,String,CheckpointManager,long,long",
              WalAdvice.AfterOpen.class),
          new Hook(
              WAL_BUFFER_BASE, "rollLogWriter", "long,WALFileStatus", WalAdvice.AroundRoll.class),
          new Hook(
              WAL_WRITER, "write", "ByteBuffer,WALMetaData", WalAdvice.AroundSegmentWrite.class),
          new Hook(WAL_QUEUE, "put", "WALEntry", WalAdvice.AroundPut.class),
          new Hook(WAL_QUEUE, "take", "", WalAdvice.AfterTake.class),
          new Hook(WAL_QUEUE, "poll", "long,TimeUnit", WalAdvice.BeforePoll.class),
          new Hook(WAL_MANAGER, "deleteWALNode", "String", WalAdvice.AfterDelete.class),
          new Hook(
              DB + "consensus.statemachine.dataregion.IoTConsensusDataRegionStateMachine",
              "write",
              "IConsensusRequest",
              ConsensusAdvice.AroundWrite.class),
          new Hook(
              CONSENSUS,
              "buildIndexedConsensusRequestForLocalRequest",
              "IConsensusRequest",
              ConsensusAdvice.LocalIndex.class),
          new Hook(
              CONSENSUS,
              "buildIndexedConsensusRequestForRemoteRequest",
              "long,List",
              ConsensusAdvice.RemoteIndex.class),
          new Hook(
              CONSENSUS,
              "syncLog",
              "int,IConsensusRequest",
              ConsensusAdvice.AroundReplication.class),
          new Hook(
              overloads(
                  REGION + "DataRegion",
                  "loadNewTsFile",
                  "TsFileResource,boolean,boolean,boolean,Optional",
                  "TsFileResource,boolean,boolean,boolean",
                  "TsFileResource,boolean,boolean"),
              LoadCapture.AroundLoad.class),
          new Hook(
              overloads(
                  DB + "storageengine.StorageEngine",
                  "executeLoadCommand",
                  "LoadCommand,String,boolean,Map",
                  "LoadCommand,String,boolean,ProgressIndex"),
              LoadCapture.AroundCommand.class),
          new Hook(
              DB + "queryengine.plan.scheduler.load.LoadTsFileDispatcherImpl",
              "dispatchCommand",
              "TLoadCommandReq,Set",
              LoadCapture.AfterDispatch.class),
          new Hook(
              INTERNAL_RPC,
              "deleteRegion",
              "TConsensusGroupId",
              DatabaseDropCapture.BeforeRegionDeleted.class),
          new Hook(CLIENT_RPC, "openSession", "TSOpenSessionReq", RpcAdvice.OpenSession.class),
          new Hook(
              CLIENT_RPC,
              "pipeSubscribe",
              "TPipeSubscribeReq",
              RpcAdvice.AroundPipeSubscribe.class),
          new Hook(FRAMES, "write", "byte[],int,int", GatherWrite.BeforeWrite.class),
          new Hook(FRAMES, "flush", "", GatherWrite.BeforeFlush.class),
          new Hook(
              "org.apache.iotdb.rpc.TCompressedElasticFramedTransport",
              "flush",
              "",
              GatherWrite.AroundCompressedFlush.class),
          new Hook(CLIENT_RPC, "handleClientExit", "", RpcAdvice.ClientExit.class),
          new Hook(
              DB + "queryengine.plan.execution.config.executor.ClusterConfigTaskExecutor",
              "createTopic",
              "CreateTopicStatement",
              MetadataAdvice.CreateTopic.class),
          new Hook(
              TOPICS,
              "handleSingleTopicMetaChangesInternal",
              "TopicMeta",
              MetadataAdvice.TopicChanged.class),
          new Hook(TOPICS, "handleDropTopic", "String", MetadataAdvice.TopicDropped.class),
          new Hook(
              CONSUMERS,
              "handleSingleConsumerGroupMetaChanges",
              "ConsumerGroupMeta",
              MetadataAdvice.GroupChanged.class),
          new Hook(
              CONSUMERS,
              "handleConsumerGroupMetaChanges",
              "List",
              MetadataAdvice.GroupsListed.class),
          new Hook(PIPE_TASKS, "buildPipeTasks", "PipeMeta", PipeSuppression.BuildTasks.class),
          new Hook(
              PIPE_TASKS,
              "createPipeTask",
              "int,PipeStaticMeta,PipeTaskMeta",
              PipeSuppression.CreateTask.class),
          new Hook(
              List.of(listeningFilter("source"), listeningFilter("extractor")),
              PipeSuppression.BeforeListeningCheck.class));

  private Hooks() {}

  static List<Hook> of(HostProfile profile) {
    List<Hook> hooks = new ArrayList<>(ON_EVERY_HOST);
    if (profile.tableModel()) {
      hooks.add(
          new Hook(
              INTERNAL_RPC,
              "invalidateColumnCache",
              "TInvalidateColumnCacheReq",
              AttributeDropCapture.AfterColumnInvalidated.class));
    }
    if (profile.subscriptionSwitch()) {
      hooks.add(
          new Hook(
              HostMethod.SUBSCRIPTION_ENABLED.alternatives(),
              SubscriptionSwitch.AfterGetter.class));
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

  /** The agent's classes that refer to the table model, and never run on a release without it. */
  static Set<String> unusedClasses(HostProfile profile) {
    return profile.tableModel()
        ? Set.of()
        : Set.of(
            "io.walfeed.host.support.TableCatalog",
            "io.walfeed.host.events.TableDeleteEvents",
            "io.walfeed.host.events.AttributeDropCapture");
  }

  private static List<MethodSignature> overloads(String type, String method, String... parameters) {
    return Stream.of(parameters).map(each -> new MethodSignature(type, method, each)).toList();
  }

  private static MethodSignature listeningFilter(String folder) {
    return new MethodSignature(
        DB + "pipe." + folder + ".dataregion.DataRegionListeningFilter",
        "shouldDataRegionBeListened",
        "PipeParameters,DataRegionId");
  }
}
