package io.walfeed.cli;

import io.walfeed.common.Quantity;
import io.walfeed.replay.ReplayOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code replay} that say what its tables look like. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class TableDesignOptions {
  enum Layout {
    WIDE,
    NARROW
  }

  @Option(
      names = "--schema",
      paramLabel = "SCHEMA",
      defaultValue = "public",
      description = "Where the tables go. Default: ${DEFAULT-VALUE}.")
  private String schema;

  @Option(
      names = "--layout",
      paramLabel = "LAYOUT",
      defaultValue = "wide",
      description =
          "wide has a column for each measurement, narrow a row for each point. Default:"
              + " ${DEFAULT-VALUE}.")
  private Layout layout;

  @Option(
      names = "--map",
      paramLabel = "RULE",
      description =
          "Which table devices go to: 'root.plant.{line}.{machine} as machines', 'template pump as pumps'"
              + " or 'DATABASE.TABLE as NAME'. Repeat it for more; the first that matches decides.")
  private List<String> maps = new ArrayList<>();

  @Option(
      names = "--rename",
      paramLabel = "RULE",
      description = "A column's name: 'COLUMN [in TABLE] as NAME'. Repeat it for more.")
  private List<String> renames = new ArrayList<>();

  @Option(names = "--lower-case", description = "Name tables and columns in lower case.")
  private boolean lowerCase;

  @Option(
      names = "--partition",
      paramLabel = "LENGTH",
      description =
          "Partition new tables by time, such as 6h, 1d or 30d, and make partitions as needed.")
  private @Nullable String partition;

  @Option(
      names = "--time-index",
      paramLabel = "KIND",
      description = "The index on a new table's time: btree, brin or none. Default: btree.")
  private ReplayOptions.@Nullable TimeIndex timeIndex;

  @Option(names = "--latest", description = "Also keep a table of each series' newest value.")
  private boolean latest;

  @Option(
      names = "--keep-deleted",
      description =
          "Make the target an archive: erase nothing, and record deletes in _walfeed.deletes.")
  private boolean keepDeleted;

  @Option(
      names = "--metadata-interval",
      paramLabel = "LENGTH",
      description = "How often to update the tables of devices and series, or off. Default: 10s.")
  private @Nullable String metadataInterval;

  void applyTo(ReplayOptions options) {
    options
        .schema(schema)
        .narrow(layout == Layout.NARROW)
        .lowerCase(lowerCase)
        .latest(latest)
        .keepDeleted(keepDeleted);
    maps.forEach(options::map);
    renames.forEach(options::rename);
    Optional.ofNullable(timeIndex).ifPresent(options::timeIndex);
    if (partition != null) {
      options.partition(length("--partition", partition));
    }
    if (metadataInterval != null) {
      boolean off = metadataInterval.equalsIgnoreCase("off");
      options.metadataInterval(
          off ? Duration.ZERO : length("--metadata-interval", metadataInterval));
    }
  }

  static Duration length(String option, String text) {
    return Duration.ofMillis(
        Quantity.MILLISECONDS
            .parseWithSuffix(text)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        option + " takes a length such as 10m or 1d, not '" + text + "'")));
  }
}
