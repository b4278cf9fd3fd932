package io.walfeed.cli;

import io.walfeed.cli.output.ChangePrinter;
import io.walfeed.client.Change;
import java.io.PrintWriter;
import java.util.List;
import java.util.function.Function;

/** Where {@code tail} puts its changes. It commits a batch once {@link #accept} has returned. */
interface BatchSink {
  /** Throws if the batch, which is never empty, has not arrived. */
  void accept(List<Change> changes);

  /** Starts the output at once, so that a reader has its heading before the first change. */
  static BatchSink printingTo(PrintWriter out, Function<PrintWriter, ChangePrinter> format) {
    ChangePrinter printer = format.apply(out);
    printer.begin();
    out.flush();
    return changes -> {
      changes.forEach(printer::print);
      // A failed write throws here.
      out.flush();
    };
  }
}
