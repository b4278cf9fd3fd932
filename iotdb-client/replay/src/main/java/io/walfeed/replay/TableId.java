package io.walfeed.replay;

/**
 * What becomes one target table.
 *
 * @param table empty for a database of the tree model
 */
record TableId(String database, String table) {
  static TableId tree(String database) {
    return new TableId(database, "");
  }

  boolean isTree() {
    return table.isEmpty();
  }

  @Override
  public String toString() {
    return isTree() ? database : database + "." + table;
  }
}
