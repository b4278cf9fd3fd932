package io.walfeed.official;

import static io.walfeed.official.Reflection.call;
import static io.walfeed.official.Reflection.get;
import static io.walfeed.official.Reflection.hasMethod;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionCommitContext;
import org.apache.iotdb.session.subscription.payload.SubscriptionMessageType;
import org.apache.tsfile.write.record.Tablet;
import org.jspecify.annotations.Nullable;

/** What an {@link OfficialConsumer} has received and decoded, in this class path's types. */
public final class Message {
  /**
   * One tablet, read row by row.
   *
   * @param database null for tree data, and in a release that does not tell
   * @param rows how many the data set's own iterator gave
   */
  public record DataSet(@Nullable String database, int rows, Tablet tablet) {}

  private final Object message;

  Message(Object message) {
    this.message = message;
  }

  Object original() {
    return message;
  }

  public SubscriptionCommitContext getCommitContext() {
    Object context = get(message, "getCommitContext");
    return new SubscriptionCommitContext(
        (int) get(context, "getDataNodeId"),
        (int) get(context, "getRebootTimes"),
        (String) get(context, "getTopicName"),
        (String) get(context, "getConsumerGroupId"),
        (long) get(context, "getCommitId"));
  }

  public boolean isTsFile() {
    return (short) get(message, "getMessageType")
        == SubscriptionMessageType.TS_FILE_HANDLER.getType();
  }

  /** Where the client has saved the file. */
  public Path tsFile() {
    return (Path) get(get(message, hasResultSets() ? "getTsFile" : "getTsFileHandler"), "getPath");
  }

  public List<Tablet> tablets() {
    Object iterator =
        hasResultSets()
            ? get(message, "getRecordTabletIterator")
            : get(get(message, "getSessionDataSetsHandler"), "tabletIterator");
    List<Tablet> tablets = new ArrayList<>();
    ((Iterator<?>) iterator).forEachRemaining(tablet -> tablets.add(Tablets.convert(tablet)));
    return tablets;
  }

  /** Runs through the rows, which some releases allow only once. */
  public List<DataSet> dataSets() {
    List<DataSet> dataSets = new ArrayList<>();
    Object all = get(message, hasResultSets() ? "getResultSets" : "getSessionDataSetsHandler");
    for (Object dataSet : (Iterable<?>) all) {
      int rows = 0;
      while (advance(dataSet)) {
        rows++;
      }
      Object database =
          hasMethod(dataSet, "getDatabaseName") ? call(dataSet, "getDatabaseName") : null;
      dataSets.add(
          new DataSet((String) database, rows, Tablets.convert(get(dataSet, "getTablet"))));
    }
    return dataSets;
  }

  private boolean advance(Object dataSet) {
    return hasResultSets()
        ? (boolean) get(dataSet, "next")
        : (boolean) get(dataSet, "hasNext") && call(dataSet, "next") != null;
  }

  /** 2.0.10 has renamed every accessor. */
  private boolean hasResultSets() {
    return hasMethod(message, "getResultSets");
  }
}
