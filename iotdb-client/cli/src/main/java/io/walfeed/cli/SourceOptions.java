package io.walfeed.cli;

import io.walfeed.client.Source;
import java.io.Console;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The options of every command that talks to IoTDB. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class SourceOptions {
  static final String PASSWORD_VARIABLE = "WALFEED_PASSWORD";
  private static final String IOTDB_DEFAULT_PASSWORD = "root";

  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(
      names = "--source",
      paramLabel = "HOST:PORT",
      defaultValue = "localhost:6667",
      description = "A DataNode, or several separated by commas. Default: ${DEFAULT-VALUE}.")
  private String addresses;

  @Option(
      names = "--user",
      paramLabel = "USER",
      defaultValue = "root",
      description =
          "The IoTDB user. Default: ${DEFAULT-VALUE}. The password comes from "
              + PASSWORD_VARIABLE
              + ", or else a prompt; without a terminal it is IoTDB's default.")
  private String user;

  private @Nullable Source source;

  /** Asks for the password on the first call, if it has to. */
  Source source() {
    if (source == null) {
      try {
        Source.of(addresses, user, "");
      } catch (IllegalArgumentException e) {
        throw new ParameterException(command.commandLine(), "--source: " + e.getMessage());
      }
      source = Source.of(addresses, user, password());
    }
    return source;
  }

  private String password() {
    WalfeedCommand root = WalfeedCommand.of(command);
    String given = root.environment().get(PASSWORD_VARIABLE);
    if (given != null) {
      return given;
    }
    Console console = root.mayPrompt() ? FailFastOutput.terminal() : null;
    char[] typed =
        console == null
            ? null
            : console.readPassword("IoTDB password for %s (Enter for the default): ", user);
    return typed == null || typed.length == 0 ? IOTDB_DEFAULT_PASSWORD : new String(typed);
  }
}
