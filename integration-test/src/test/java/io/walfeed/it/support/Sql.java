package io.walfeed.it.support;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;

/** Small query results, as text. */
public final class Sql {
  private Sql() {}

  /** Each row maps a column's name to its value, or to null. */
  public static List<Map<String, String>> rows(Session session, String query)
      throws IoTDBConnectionException, StatementExecutionException {
    List<Map<String, String>> rows = new ArrayList<>();
    try (SessionDataSet result = session.executeQueryStatement(query)) {
      for (SessionDataSet.DataIterator cursor = result.iterator(); cursor.next(); ) {
        Map<String, String> row = new LinkedHashMap<>();
        for (String column : result.getColumnNames()) {
          row.put(column, cursor.isNull(column) ? null : cursor.getString(column));
        }
        rows.add(row);
      }
    }
    return rows;
  }

  public static List<String> column(Session session, String query, String column)
      throws IoTDBConnectionException, StatementExecutionException {
    return rows(session, query).stream().map(row -> row.get(column)).toList();
  }
}
