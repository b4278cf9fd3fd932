package io.walfeed.replay.model;

import io.walfeed.common.Identifiers;

/**
 * The source of one target table: a table of the table model, a database of the tree model, or the
 * tree model devices that a {@link Mapping} sends to one table, from whatever database.
 */
public record TableId(String database, String table) {
  /** Stored before a mapped table's name, in place of a database, which begins with "root". */
  private static final String MAPPED = "as ";

  public static TableId mapped(String name) {
    return tree(MAPPED + name);
  }

  public boolean isMapped() {
    return isTree() && database.startsWith(MAPPED);
  }

  String mappedName() {
    return database.substring(MAPPED.length());
  }

  /** Whether the tree model device lies in this database. */
  public boolean contains(String device) {
    return device.equals(database) || device.startsWith(database + ".");
  }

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
    if (isMapped()) {
      return "the devices mapped to " + mappedName();
    }
    return isTree() ? database : database + "." + table;
  }
}
