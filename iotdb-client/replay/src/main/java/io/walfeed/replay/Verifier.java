package io.walfeed.replay;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.verify.TopicComparison;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;

/**
 * Compares every point that a topic selects in IoTDB with a replay's tables. It changes neither.
 * Attributes are not points, and are left out. A value that was written before its series' type was
 * altered is converted as IoTDB converts it.
 */
public final class Verifier {
  /**
   * A time range in which one device differs.
   *
   * @param table the IoTDB database, with the table in the table model
   * @param until the end, which is not included
   */
  public record Difference(
      String table,
      String device,
      Instant from,
      Instant until,
      long sourcePoints,
      long targetPoints) {}

  /**
   * What was compared.
   *
   * @param points those in IoTDB
   * @param differences how many were reported
   */
  public record Summary(long devices, long points, long differences) {}

  private Verifier() {}

  /**
   * Compares by count and hash, for each device and time range. Of the options, only the source,
   * topic, target and name are used. Writes that only a stopped DataNode holds are not compared.
   *
   * @param range whole seconds, up to 100 years
   * @throws ReplayException if either side cannot be read, or IoTDB hides series from the user
   */
  public static Summary verify(ReplayOptions options, Duration range, Consumer<Difference> report)
      throws InterruptedException {
    if (range.getNano() != 0 || range.toSeconds() < 1 || range.toDays() > 36_525) {
      throw new IllegalArgumentException("the range must be whole seconds, from 1 s to 100 years");
    }
    TopicComparison comparison =
        new TopicComparison(range.toSeconds(), mismatch -> report.accept(difference(mismatch)));
    try {
      comparison.run(options.config, options.target);
    } catch (SQLException | WalfeedException | RetryableException | FatalException e) {
      throw new ReplayException(e, options.target);
    }
    return new Summary(comparison.devices, comparison.points, comparison.mismatches);
  }

  private static Difference difference(TopicComparison.Mismatch m) {
    String table = m.device().table().toString();
    String device = m.device().key().toString();
    return new Difference(table, device, m.from(), m.until(), m.sourcePoints(), m.targetPoints());
  }
}
