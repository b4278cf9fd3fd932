package io.walfeed.it.cluster;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;

/** A group with one member, which may leave and come back. It remembers all that it has read. */
interface Reader {
  String group();

  void connect() throws Exception;

  /** Reads on for a moment, commits, and returns all that the group has ever had. */
  Cells read() throws Exception;

  /** How many points the feed has brought, counting each repeat and overwrite. */
  long points();

  void disconnect() throws Exception;

  /** Reads until it holds all that is expected, and perhaps more. */
  default void readUntilItHas(Cells expected) throws Exception {
    try {
      Await.until("group " + group() + " has all", () -> read().containsAll(expected));
    } catch (AssertionError e) {
      // This names the points that are missing.
      assertHolds(expected);
      throw e;
    }
  }

  default void assertHolds(Cells expected) throws Exception {
    Cells cells = read();
    try {
      cells.assertEquals(expected);
    } catch (AssertionError e) {
      throw new AssertionError("Group " + group() + ": " + e.getMessage(), e);
    }
  }
}
