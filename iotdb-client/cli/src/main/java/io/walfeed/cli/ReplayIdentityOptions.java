package io.walfeed.cli;

import io.walfeed.client.Source;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.ReplayException;
import io.walfeed.replay.ReplayOptions;
import java.sql.SQLException;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that say which replay is meant, which {@code replay} and {@code verify} share. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class ReplayIdentityOptions {
  /**
   * The reference keeps the logger, and so its level, from being collected. The driver would log a
   * malformed URL, password and all.
   */
  private static final Logger DRIVER_LOG = Logger.getLogger("org.postgresql");

  static final String TARGET_HELP =
      "postgresql://USER@HOST:PORT/DATABASE, or a JDBC URL. The password comes from PGPASSWORD"
          + " or .pgpass. PGHOST, PGSSLMODE and psql's other variables apply.";

  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(names = "--topic", paramLabel = "TOPIC", required = true, description = "The topic.")
  private String topic;

  @Option(names = "--target", paramLabel = "URL", required = true, description = TARGET_HELP)
  private String target;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "Identifies the replay, and its group. Default: the topic.")
  private @Nullable String name;

  String topic() {
    return topic;
  }

  String name() {
    return name == null ? topic : name;
  }

  ReplayOptions toOptions(Source source) {
    return new ReplayOptions(source, topic, target, environment(command)).name(name());
  }

  /** The environment for a connection to PostgreSQL. */
  static Map<String, String> environment(CommandSpec command) {
    DRIVER_LOG.setLevel(Level.OFF);
    return WalfeedCommand.of(command).environment();
  }

  static CommandFailure failure(ReplayException e) {
    int code = e.isUnknownReplay() ? ExitCode.NOT_FOUND : ExitCode.FAILED;
    if (e.getCause() instanceof WalfeedException source) {
      code = ExitCode.of(source);
    } else if (e.getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == TSStatusCode.NO_PERMISSION.getStatusCode()) {
      code = ExitCode.DENIED;
    } else if (e.getCause() instanceof IoTDBConnectionException) {
      code = ExitCode.UNAVAILABLE;
    } else if (e.getCause() instanceof SQLException sql && sql.getSQLState() != null) {
      String state = sql.getSQLState();
      if (state.startsWith("28") || state.equals("42501") || state.equals("08004")) {
        code = ExitCode.DENIED;
      } else if (state.startsWith("08")) {
        code = ExitCode.UNAVAILABLE;
      }
    }
    return new CommandFailure(code, String.valueOf(e.getMessage()), e);
  }
}
