package io.walfeed.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import io.walfeed.log.EventIntent;
import io.walfeed.log.RegionName;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.RequestType;
import java.util.HashSet;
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
 * Journals a notice for each loaded TsFile, on one replica; see {@link
 * io.walfeed.broker.HeldLoads}.
 *
 * <p>The DataNode that took the statement names that replica in one more of the host's load
 * commands: a rollback of an id that no load has, {@code walfeed1 LOAD REGION=NODE ...}. An agent
 * keeps it from the host, and a DataNode without one answers that it knows no such load.
 */
public final class Loads {
  /** A load of more devices than this is reported for the whole database. */
  private static final int MOST_LOADED_DEVICES = 1000;

  private static final String SETTLED = "walfeed1 ";

  /** The load whose command this thread is carrying out. A file loaded in place has none. */
  private static final ThreadLocal<@Nullable String> COMMAND = new ThreadLocal<>();

  private final int region;
  private final List<Event> notices;
  private final EventIntent intent;

  private Loads(RegionTap tap, TsFileResource file) {
    region = tap.log().name().region();
    notices = Events.describe(tap, name -> describe(file, name));
    intent = tap.begin(notices);
  }

  /** Null if no group reads the region. */
  public static @Nullable Loads begin(DataRegion region, TsFileResource file) {
    RegionTap tap = Events.tapOf(region);
    return tap == null ? null : new Loads(tap, file);
  }

  /** A load that fails may have moved the file into place, so it is reported too. */
  public void end() {
    String load = COMMAND.get();
    Lifecycle.withBroker(
        "record a load",
        broker -> {
          if (load == null) {
            intent.resolve(notices);
          } else {
            broker.loads().hold(load, region, intent, notices);
          }
        });
  }

  /** Returns true if the command is ours, and has been dealt with. */
  public static boolean commandReceived(String id) {
    if (!id.startsWith(SETTLED)) {
      COMMAND.set(id);
      return false;
    }
    List<String> words = Splitter.on(' ').splitToList(id.substring(SETTLED.length()));
    Set<Integer> reportedHere = new HashSet<>();
    for (String pair : words.subList(1, words.size())) {
      if (pair.endsWith("=" + thisNode())) {
        reportedHere.add(Integer.parseInt(pair.substring(0, pair.indexOf('='))));
      }
    }
    Lifecycle.withBroker(
        "report a load", broker -> broker.loads().settle(words.get(0), reportedHere));
    return true;
  }

  public static void commandDone() {
    COMMAND.remove();
  }

  /** On the DataNode that took the statement, which reports the regions that it has itself. */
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
    TLoadCommandReq settled =
        command
            .deepCopy()
            .setCommandType(LoadCommand.ROLLBACK.ordinal())
            .setUuid(SETTLED + command.getUuid() + " " + pairs);
    // If this fails, each replica that it has not reached reports the load by itself.
    dispatcher.dispatchCommand(settled, regions).get();
  }

  private static int thisNode() {
    return IoTDBDescriptor.getInstance().getConfig().getDataNodeId();
  }

  private static List<Event> describe(TsFileResource file, RegionName name) {
    Set<IDeviceID> devices = file.getDevices();
    if (name.tableModel()) {
      return Tables.namesOf(devices).stream()
          .sorted()
          .map(table -> notice(file, List.of(), table))
          .toList();
    }
    List<String> paths =
        devices.size() > MOST_LOADED_DEVICES
            ? List.of(name.database() + ".**")
            : devices.stream().map(device -> pathOf(device) + ".*").sorted().toList();
    // A path that no topic can read would stop the region's queues at this notice.
    paths.forEach(IotdbSyntax::parse);
    return List.of(notice(file, paths, null));
  }

  /** On 1.3 a device's text is not its path, but its bytes are. */
  private static String pathOf(IDeviceID device) {
    return Agent.profile().tableModel() ? device.toString() : new String(device.getBytes(), UTF_8);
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

  static final class AroundLoad {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static @Nullable Loads enter(
        @Advice.This DataRegion region, @Advice.Argument(0) TsFileResource file) {
      return begin(region, file);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter @Nullable Loads begun,
        @Advice.This DataRegion region,
        @Advice.Argument(0) TsFileResource file) {
      // The region's first group may have started meanwhile.
      Loads load = begun != null ? begun : begin(region, file);
      if (load != null) {
        load.end();
      }
    }
  }

  static final class AroundCommand {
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

  static final class AfterDispatch {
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
