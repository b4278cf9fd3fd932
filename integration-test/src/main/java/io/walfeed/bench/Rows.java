package io.walfeed.bench;

import java.util.ArrayList;
import java.util.List;

/** Every row, in the order in which they run. */
final class Rows {
  private Rows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    return rows;
  }
}
