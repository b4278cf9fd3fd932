package io.walfeed.replay.model;

/** The source of one target table: a table of the table model, or a database of the tree model. */
public record TableId(String database, String table) {
  public static TableId tree(String database) {
    return new TableId(database, "");
  }

  public boolean isTree() {
    return table.isEmpty();
  }

  /** The name in IoTDB's table dialect. Stored TTLs have it as their key. */
  public String quoted() {
    return Identifiers.quote(database) + "." + Identifiers.quote(table);
  }

  @Override
  public String toString() {
    return isTree() ? database : database + "." + table;
  }
}
