package io.walfeed.cli.check;

import io.walfeed.client.QueryException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.service.rpc.thrift.TSInsertTabletReq;
import org.apache.iotdb.session.util.SessionUtils;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.IMeasurementSchema;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * The probe's database and topic in one model, and every statement that the probe runs on them.
 * Each statement names that database, so none can reach a user's. A device's value is its number.
 */
final class ProbeDatabase {
  static final String PREFIX = "walfeed_probe_";
  static final String TABLE = "probe";
  static final String TAG = "device";
  static final String FIELD = "reading";

  /**
   * IoTDB assigns devices to regions by a hash, so it takes several for each region to reach them
   * all.
   */
  private static final int DEVICES_PER_REGION = 4;

  final boolean tableModel;
  final int regions;
  final String topic = PREFIX + UUID.randomUUID().toString().replace("-", "").substring(0, 12);
  final String database;

  private final SqlSessions sessions;
  private final List<String> removals = new ArrayList<>();

  ProbeDatabase(SqlSessions sessions, boolean tableModel, int regions) {
    this.sessions = sessions;
    this.tableModel = tableModel;
    this.regions = regions;
    database = tableModel ? topic : "root." + topic;
  }

  int devices() {
    return DEVICES_PER_REGION * regions;
  }

  /** As the feed names it: a path, or the value of the tag. */
  String device(int number) {
    return (tableModel ? "" : database + ".") + "d" + number;
  }

  void create() {
    // A statement that fails may still have had its effect, so its removal is noted first.
    removals.add((tableModel ? "DROP DATABASE IF EXISTS " : "DROP DATABASE ") + database);
    String selection;
    if (tableModel) {
      execute(
          "CREATE DATABASE %s WITH (schema_region_group_num=1, data_region_group_num=%s)"
              .formatted(database, regions));
      execute("USE " + database);
      execute("CREATE TABLE %s (%s STRING TAG, %s INT64 FIELD)".formatted(table(), TAG, FIELD));
      selection = "'database'='" + database + "'";
    } else {
      execute(
          "CREATE DATABASE %s WITH SCHEMA_REGION_GROUP_NUM=1, DATA_REGION_GROUP_NUM=%s"
              .formatted(database, regions));
      for (int i = 0; i < devices(); i++) {
        execute("CREATE TIMESERIES %s.%s WITH DATATYPE=INT64".formatted(device(i), FIELD));
      }
      selection = "'path'='" + database + ".**'";
    }
    removals.add(0, "DROP TOPIC IF EXISTS " + topic);
    execute("CREATE TOPIC %s WITH ('mode'='incremental', %s)".formatted(topic, selection));
  }

  private String table() {
    return database + "." + TABLE;
  }

  /** Writes a row to each device by SQL, which IoTDB logs in another form than a tablet. */
  void writeRows(long time) {
    StringJoiner rows = new StringJoiner(", ");
    for (int i = 0; i < devices(); i++) {
      if (tableModel) {
        rows.add("(%s, '%s', %s)".formatted(time, device(i), i));
      } else {
        execute("INSERT INTO %s(time, %s) VALUES (%s, %s)".formatted(device(i), FIELD, time, i));
      }
    }
    if (tableModel) {
      execute("INSERT INTO %s(time, %s, %s) VALUES %s".formatted(table(), TAG, FIELD, rows));
    }
  }

  void writeTablets(long time) {
    if (tableModel) {
      Tablet tablet =
          new Tablet(
              TABLE,
              List.of(TAG, FIELD),
              List.of(TSDataType.STRING, TSDataType.INT64),
              List.of(Tablet.ColumnCategory.TAG, Tablet.ColumnCategory.FIELD),
              devices());
      for (int i = 0; i < devices(); i++) {
        tablet.addTimestamp(i, time);
        tablet.addValue(TAG, i, device(i));
        tablet.addValue(FIELD, i, (long) i);
      }
      // A tablet goes to the session's database, which a reconnect would have changed.
      execute("USE " + database);
      insert(
          requestFor(tablet)
              .setWriteToTable(true)
              .setColumnCategories(
                  tablet.getColumnTypes().stream().map(one -> (byte) one.ordinal()).toList()));
      return;
    }
    for (int i = 0; i < devices(); i++) {
      Tablet tablet =
          new Tablet(device(i), List.of(new MeasurementSchema(FIELD, TSDataType.INT64)), 1);
      tablet.addTimestamp(0, time);
      tablet.addValue(FIELD, 0, (long) i);
      insert(requestFor(tablet));
    }
  }

  private static TSInsertTabletReq requestFor(Tablet tablet) {
    return new TSInsertTabletReq()
        .setPrefixPath(tablet.getDeviceId())
        .setMeasurements(
            tablet.getSchemas().stream().map(IMeasurementSchema::getMeasurementName).toList())
        .setTypes(tablet.getSchemas().stream().map(schema -> schema.getType().ordinal()).toList())
        .setTimestamps(SessionUtils.getTimeBuffer(tablet))
        .setValues(SessionUtils.getValueBuffer(tablet))
        .setSize(tablet.getRowSize());
  }

  private void insert(TSInsertTabletReq tablet) {
    sessions.run(tableModel, connection -> connection.insert(tablet));
  }

  void delete(long time) {
    execute("DELETE FROM " + (tableModel ? table() : database + ".**") + " WHERE time = " + time);
  }

  void flush() {
    execute("FLUSH " + database);
  }

  /** Asks before the database exists, so it flushes nothing. IoTDB checks the user first. */
  boolean mayFlush() {
    try {
      flush();
      return true;
    } catch (QueryException e) {
      if (!(e.getCause() instanceof StatementExecutionException)) {
        throw e;
      }
      return !SqlSessions.hasStatus(e, TSStatusCode.NO_PERMISSION);
    }
  }

  /** Removes what {@link #create} may have made. Returns what is left, and how to remove that. */
  List<String> remove() {
    List<String> left = new ArrayList<>();
    for (String statement : removals) {
      // The connection may be what the probe has failed on.
      sessions.close();
      try {
        execute(statement);
      } catch (QueryException e) {
        if (!SqlSessions.hasStatus(e, TSStatusCode.PATH_NOT_EXIST)
            && !SqlSessions.hasStatus(e, TSStatusCode.DATABASE_NOT_EXIST)) {
          left.add(
              "could not clean up (%s); run in the %s dialect: %s"
                  .formatted(e.getMessage(), tableModel ? "table" : "tree", statement));
        }
      }
    }
    removals.clear();
    return left;
  }

  private void execute(String sql) {
    sessions.run(tableModel, connection -> connection.execute(sql));
  }
}
