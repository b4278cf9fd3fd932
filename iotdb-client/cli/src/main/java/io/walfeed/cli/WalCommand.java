package io.walfeed.cli;

import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.log.StoredEvent;
import io.walfeed.log.WalInspector;
import io.walfeed.log.WalInspector.FileReport;
import io.walfeed.wal.EntrySummary;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code walfeed wal dump} and {@code walfeed wal verify}. */
@Command(
    name = "wal",
    description = "Read WAL files, IoTDB's own or retained ones, without a DataNode.",
    subcommands = {WalCommand.Dump.class, WalCommand.Verify.class})
final class WalCommand {
  private WalCommand() {}

  private static String name(Object constant) {
    return constant.toString().toLowerCase(Locale.ROOT);
  }

  private static JsonObject object(String type, Path file) {
    JsonObject json = new JsonObject();
    json.addProperty("type", type);
    json.addProperty("file", file.toString());
    return json;
  }

  /** Prints a line for each file, and fails if one is damaged or missing. */
  @SuppressWarnings("NullAway.Init") // picocli sets the fields
  abstract static class Inspection implements Callable<Integer>, WalInspector.Visitor {
    @Spec private CommandSpec spec;

    @Parameters(
        paramLabel = "PATH",
        arity = "1..*",
        description = "A WAL file, or a folder to search for them.")
    private List<Path> paths;

    @Option(names = "--json", description = "Print one JSON object a line.")
    boolean json;

    private int files;
    private int faults;

    @Override
    public Integer call() throws IOException {
      for (Path path : paths) {
        inspect(path);
      }
      if (faults > 0) {
        throw new CommandFailure(
            ExitCode.DATA_LOST,
            "damaged or missing: %d of %d files; restore them, or move the groups that stop there on with `walfeed group reset`"
                .formatted(faults, files));
      }
      return ExitCode.OK;
    }

    private void inspect(Path path) throws IOException {
      int before = files;
      try {
        WalInspector.inspect(path, this);
      } catch (NoSuchFileException e) {
        throw new CommandFailure(ExitCode.NOT_FOUND, "there is no " + e.getFile(), e);
      } catch (AccessDeniedException e) {
        throw new CommandFailure(
            ExitCode.FAILED, "no permission for " + e.getFile() + "; run this as IoTDB's owner", e);
      }
      if (files == before) {
        throw new CommandFailure(ExitCode.NOT_FOUND, "there is no .wal file in or under " + path);
      }
    }

    @Override
    public void file(FileReport report) {
      files++;
      faults += report.problem() == null ? 0 : 1;
      if (json) {
        JsonObject line = object("file", report.file());
        line.addProperty("state", name(report.state()));
        line.addProperty("entries", report.entries());
        line.addProperty("rows", report.rows());
        line.addProperty("bytes", report.bytes());
        line.addProperty("problem", report.problem());
        print(line);
        return;
      }
      print(
          "%-8s  %s  entries %d, rows %d, %s",
          name(report.state()),
          report.file(),
          report.entries(),
          report.rows(),
          Text.bytes(report.bytes()));
      if (report.problem() != null) {
        print("          %s", report.problem());
      }
    }

    void print(JsonObject line) {
      spec.commandLine().getOut().println(Json.line(line));
    }

    void print(String format, Object... values) {
      String line = String.format(Locale.ROOT, format, values).stripTrailing();
      spec.commandLine().getOut().println(Text.forTerminal(line));
    }
  }

  @Command(
      name = "verify",
      description =
          "Parse every entry, and report each file as sealed, open (the last one may have a torn"
              + " tail), repaired after a stop, damaged or missing. A changed value is found only"
              + " in retained WAL, which has checksums beside it.")
  static final class Verify extends Inspection {}

  @Command(
      name = "dump",
      description =
          "As `wal verify`, and list each entry (offset, kind, size, devices, rows and times) and"
              + " each event recorded between them.")
  static final class Dump extends Inspection {
    private @Nullable Path current;

    @Override
    public void entry(Path file, EntrySummary entry) {
      if (json) {
        JsonObject line = object("entry", file);
        line.addProperty("offset", entry.offset());
        line.addProperty("kind", name(entry.kind()));
        line.addProperty("bytes", entry.length());
        line.addProperty("replicated", entry.replicated());
        line.add("targets", Json.strings(entry.targets()));
        line.addProperty("rows", entry.rows());
        line.add("minTime", entry.hasTimes() ? Json.integer(entry.minTime()) : JsonNull.INSTANCE);
        line.add("maxTime", entry.hasTimes() ? Json.integer(entry.maxTime()) : JsonNull.INSTANCE);
        print(line);
        return;
      }
      String detail =
          String.join(",", entry.targets())
              + (entry.rows() > 0 ? "  rows " + entry.rows() : "")
              + (entry.hasTimes() ? times(entry.minTime(), entry.maxTime()) : "")
              + (entry.replicated() ? "  replicated" : "");
      row(file, entry.offset(), name(entry.kind()), entry.length(), detail);
    }

    @Override
    public void event(Path file, long offset, long arrivalMs, StoredEvent event) {
      Instant arrived = Instant.ofEpochMilli(arrivalMs);
      if (json) {
        JsonObject line = object("event", file);
        line.addProperty("offset", offset);
        line.addProperty("kind", name(event.kind()));
        line.addProperty("arrived", arrived.toString());
        line.add("paths", Json.strings(event.paths()));
        line.addProperty("table", event.table());
        line.add("tags", Json.array(event.tags(), Dump::tag));
        line.add("columns", Json.strings(event.columns()));
        line.add("minTime", Json.integer(event.startTime()));
        line.add("maxTime", Json.integer(event.endTime()));
        print(line);
        return;
      }
      String detail =
          name(event.kind())
              + "  "
              + (event.table() != null ? event.table() : String.join(",", event.paths()))
              + (event.tags().isEmpty() ? "" : "  tags " + Json.array(event.tags(), Dump::tag))
              + (event.columns().isEmpty() ? "" : "  columns " + String.join(",", event.columns()))
              + times(event.startTime(), event.endTime())
              + "  arrived "
              + arrived;
      row(file, offset, "event", "", detail);
    }

    private static JsonElement tag(StoredEvent.StoredTag match) {
      JsonObject tag = new JsonObject();
      tag.addProperty("index", match.index());
      tag.addProperty("name", match.name());
      tag.addProperty("value", match.value());
      return tag;
    }

    private static String times(long min, long max) {
      return min == Long.MIN_VALUE && max == Long.MAX_VALUE
          ? "  all times"
          : "  time " + min + (max == min ? "" : " to " + max);
    }

    private void row(Path file, Object offset, String kind, Object bytes, String detail) {
      if (!file.equals(current)) {
        current = file;
        print("%s", file);
        row(file, "OFFSET", "KIND", "BYTES", "ABOUT");
      }
      print("%10s  %-12s  %9s  %s", offset, kind, bytes, detail);
    }
  }
}
