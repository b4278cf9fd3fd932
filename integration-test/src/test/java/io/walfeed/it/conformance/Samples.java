package io.walfeed.it.conformance;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;

/** Rows of every type, with nulls, in both models. */
final class Samples {
  static final int ROWS = 40;
  static final String CREATE_TABLE =
      "CREATE TABLE meters (site STRING TAG, flag BOOLEAN FIELD, small INT32 FIELD,"
          + " large INT64 FIELD, single FLOAT FIELD, twice DOUBLE FIELD, note TEXT FIELD,"
          + " label STRING FIELD, raw BLOB FIELD, seen TIMESTAMP FIELD, due DATE FIELD)";

  private static final List<String> COLUMNS =
      List.of("flag", "small", "large", "single", "twice", "note", "label", "raw", "seen", "due");
  private static final List<String> TYPES =
      List.of("BOOLEAN INT32 INT64 FLOAT DOUBLE TEXT STRING BLOB TIMESTAMP DATE".split(" "));

  private Samples() {}

  /** Writes the first (0) or second (1) half, to a plain device and an aligned one. */
  static void writeTree(Session session, String database, int half)
      throws IoTDBConnectionException, StatementExecutionException {
    if (half == 0) {
      List<String> typed = new ArrayList<>();
      for (int i = 0; i < COLUMNS.size(); i++) {
        typed.add(COLUMNS.get(i) + " " + TYPES.get(i));
        session.executeNonQueryStatement("CREATE TIMESERIES " + database + ".p." + typed.get(i));
      }
      session.executeNonQueryStatement(
          "CREATE ALIGNED TIMESERIES " + database + ".a (" + String.join(", ", typed) + ")");
    }
    String columns = " (time, " + String.join(", ", COLUMNS) + ") ";
    session.executeNonQueryStatement("INSERT INTO " + database + ".p" + columns + values(half, ""));
    session.executeNonQueryStatement(
        "INSERT INTO " + database + ".a" + columns + "ALIGNED " + values(half, ""));
  }

  /** The same, to two devices that share their timestamps. */
  static void writeTable(Session session, int half)
      throws IoTDBConnectionException, StatementExecutionException {
    String columns = "(time, site, " + String.join(", ", COLUMNS) + ") ";
    for (String site : List.of("'north', ", "'south', ")) {
      session.executeNonQueryStatement("INSERT INTO meters " + columns + values(half, site));
    }
  }

  private static String values(int half, String tags) {
    List<String> rows = new ArrayList<>();
    for (int row = half * ROWS / 2; row < (half + 1) * ROWS / 2; row++) {
      List<String> cells =
          new ArrayList<>(
              List.of(
                  Boolean.toString(row % 3 == 0),
                  Integer.toString(-row),
                  Long.toString((1L << 40) + row),
                  row + ".5",
                  row + ".125",
                  "'zażółć " + row + "'",
                  "'温度" + row + "'",
                  "X'00ff%02x'".formatted(row),
                  Long.toString(1_700_000_000_000L + row),
                  "'" + LocalDate.of(2024, 2, 1).plusDays(row) + "'"));
      cells.set(row % cells.size(), "null");
      rows.add("(" + (row + 1) + ", " + tags + String.join(", ", cells) + ")");
    }
    return "VALUES " + String.join(", ", rows);
  }
}
