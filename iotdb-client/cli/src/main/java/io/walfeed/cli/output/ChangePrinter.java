package io.walfeed.cli.output;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;

/** One of {@code tail}'s formats. */
public interface ChangePrinter {
  /** Prints what comes before the first change. */
  default void begin() {}

  void row(Insert insert, int row);

  /** Prints a delete or a notice. */
  void event(Change change);

  default void print(Change change) {
    if (change instanceof Insert insert) {
      for (int row = 0; row < insert.rowCount(); row++) {
        row(insert, row);
      }
    } else {
      event(change);
    }
  }

  static String kindOf(Change change) {
    if (change instanceof Insert) {
      return "insert";
    }
    return change instanceof Delete ? "delete" : "notice";
  }
}
