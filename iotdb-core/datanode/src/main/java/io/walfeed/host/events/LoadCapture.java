package io.walfeed.host.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import io.walfeed.host.support.IotdbSyntax;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.support.TableCatalog;
import io.walfeed.log.EventIntent;
import io.walfeed.log.RegionName;
import io.walfeed.log.RegionTap;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.RequestType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TDataNodeLocation;
import org.apache.iotdb.common.rpc.thrift.TRegionReplicaSet;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.db.queryengine.plan.scheduler.FragInstanceDispatchResult;
import org.apache.iotdb.db.queryengine.plan.scheduler.load.LoadTsFileDispatcherImpl;
import org.apache.iotdb.db.queryengine.plan.scheduler.load.LoadTsFileScheduler.LoadCommand;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.apache.iotdb.db.storageengine.dataregion.tsfile.TsFileResource;
import org.apache.iotdb.mpp.rpc.thrift.TLoadCommandReq;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.jspecify.annotations.Nullable;

/**
 * Journals a notice for one loaded TsFile, on one replica; see {@link
 * io.walfeed.broker.PendingLoadNotices}.
 *
 * <p>The DataNode that took the statement names that replica by sending one more of IoTDB's load
 * commands: a rollback with the id {@code walfeed1 LOAD REGION=NODE ...}, which no load has. An
 * agent intercepts it. A DataNode without the agent answers that it knows no such load.
 */
public final class LoadCapture {
  /** A load of more devices than this is reported for the whole database. */
  private static final int MOST_LOADED_DEVICES = 1000;

  private static final String REPORTERS_PREFIX = "walfeed1 ";

  /** The load whose command this thread is carrying out. A file loaded in place has none. */
  private static final ThreadLocal<@Nullable String> CURRENT_LOAD = new ThreadLocal<>();

  private final int region;
  private final List<Event> notices;
  private final EventIntent intent;

  private LoadCapture(RegionTap tap, TsFileResource file) {
    region = tap.log().name().region();
    notices = EventCapture.describe(tap, name -> describe(file, name));
    intent = tap.beginDeleteOrLoad(notices);
  }

  /** Null if no group reads the region. */
  public static @Nullable LoadCapture begin(DataRegion region, TsFileResource file) {
    RegionTap tap = EventCapture.tapOf(region);
    return tap == null ? null : new LoadCapture(tap, file);
  }

  /** A load that fails may have moved the file into place, so it is reported too. */
  public void end() {
    String load = CURRENT_LOAD.get();
    RunningAgent.withBroker(
        "record a load",
        broker -> {
          if (load == null) {
            intent.resolve(notices);
          } else {
            broker.loadNotices().hold(load, region, intent, notices);
          }
        });
  }

  /** Returns true if it is the agent's own command, which IoTDB must then skip. */
  public static boolean commandReceived(String id) {
    if (!id.startsWith(REPORTERS_PREFIX)) {
      CURRENT_LOAD.set(id);
      return false;
    }
    List<String> words = Splitter.on(' ').splitToList(id.substring(REPORTERS_PREFIX.length()));
    Map<Integer, Integer> reporters = new HashMap<>();
    for (String pair : words.subList(1, words.size())) {
      int split = pair.indexOf('=');
      int node = Integer.parseInt(pair.substring(split + 1));
      reporters.put(
          Integer.parseInt(pair.substring(0, split)),
          node == thisNode() ? WriteOrigin.LOCAL : node);
    }
    reporters.values().removeIf(node -> !EventCapture.keepsChangesOf(node));
    RunningAgent.withBroker(
        "report a load", broker -> broker.loadNotices().reportersChosen(words.get(0), reporters));
    return true;
  }

  public static void commandDone() {
    CURRENT_LOAD.remove();
  }

  /**
   * Runs on the DataNode that took the statement, and chooses the reporter for each region: itself
   * if it has a replica.
   */
  public static void commandSent(
      LoadTsFileDispatcherImpl dispatcher,
      TLoadCommandReq command,
      Set<TRegionReplicaSet> regions,
      Future<FragInstanceDispatchResult> result)
      throws ExecutionException, InterruptedException {
    if (command.getCommandType() != LoadCommand.EXECUTE.ordinal()
        || !result.isDone()
        || !result.get().isSuccessful()) {
      return;
    }
    Map<Integer, Integer> reporters = new TreeMap<>();
    for (TRegionReplicaSet region : regions) {
      List<Integer> nodes =
          region.getDataNodeLocations().stream().map(TDataNodeLocation::getDataNodeId).toList();
      reporters.put(
          region.getRegionId().getId(), nodes.contains(thisNode()) ? thisNode() : nodes.get(0));
    }
    String pairs =
        reporters.entrySet().stream().map(Object::toString).collect(Collectors.joining(" "));
    TLoadCommandReq choice =
        command
            .deepCopy()
            .setCommandType(LoadCommand.ROLLBACK.ordinal())
            .setUuid(REPORTERS_PREFIX + command.getUuid() + " " + pairs);
    // If this fails, each replica that it has not reached reports the load by itself.
    dispatcher.dispatchCommand(choice, regions).get();
  }

  private static int thisNode() {
    return IoTDBDescriptor.getInstance().getConfig().getDataNodeId();
  }

  private static List<Event> describe(TsFileResource file, RegionName name) {
    Set<IDeviceID> devices = file.getDevices();
    if (name.tableModel()) {
      return TableCatalog.namesOf(devices).stream()
          .sorted()
          .map(table -> notice(file, List.of(), table))
          .toList();
    }
    List<String> paths =
        devices.size() > MOST_LOADED_DEVICES
            ? List.of(name.database() + ".**")
            : devices.stream().map(device -> pathOf(device) + ".*").sorted().toList();
    // Throws for a path that cannot be parsed, which would otherwise stop the queues at this
    // notice.
    paths.forEach(IotdbSyntax::parse);
    return List.of(notice(file, paths, null));
  }

  /** On 1.3, a device id's toString is not its path, but its bytes are. */
  private static String pathOf(IDeviceID device) {
    return RunningAgent.profile().tableModel()
        ? device.toString()
        : new String(device.getBytes(), UTF_8);
  }

  private static Event notice(TsFileResource file, List<String> paths, @Nullable String table) {
    return new Event(
        Event.Kind.LOAD,
        paths,
        table,
        List.of(),
        List.of(),
        file.getFileStartTime(),
        file.getFileEndTime());
  }

  public static final class AroundLoad {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static @Nullable LoadCapture enter(
        @Advice.This DataRegion region, @Advice.Argument(0) TsFileResource file) {
      return begin(region, file);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter @Nullable LoadCapture begun,
        @Advice.This DataRegion region,
        @Advice.Argument(0) TsFileResource file) {
      // The region's first group may have started meanwhile.
      LoadCapture load = begun != null ? begun : begin(region, file);
      if (load != null) {
        load.end();
      }
    }
  }

  public static final class AroundCommand {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static boolean enter(@Advice.Argument(1) String id) {
      return commandReceived(id);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    @SuppressWarnings("UnusedVariable") // Assigning it changes what the host returns.
    static void exit(@Advice.Enter boolean ours, @Advice.Return(readOnly = false) TSStatus status) {
      commandDone();
      if (ours) {
        status = new TSStatus(RequestType.STATUS_OK);
      }
    }
  }

  public static final class AfterDispatch {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(
        @Advice.This LoadTsFileDispatcherImpl dispatcher,
        @Advice.Argument(0) TLoadCommandReq command,
        @Advice.Argument(1) Set<TRegionReplicaSet> regions,
        @Advice.Return Future<FragInstanceDispatchResult> result)
        throws ExecutionException, InterruptedException {
      commandSent(dispatcher, command, regions, result);
    }
  }
}
