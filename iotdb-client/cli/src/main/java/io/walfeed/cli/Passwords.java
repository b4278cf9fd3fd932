package io.walfeed.cli;

import io.walfeed.cli.config.TextFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Lets every password come from a file. A command reads its passwords from its environment, and
 * knows nothing of the files.
 */
final class Passwords {
  private static final String FILE = "-file";

  /**
   * A password that commands take from the environment, since a process's arguments are public.
   *
   * @param beside the option of the commands that need it
   */
  private record Variable(String name, String variable, String beside, String whose) {}

  private static final List<Variable> VARIABLES =
      List.of(
          new Variable("password", SourceOptions.PASSWORD_VARIABLE, "--user", "the IoTDB user's"),
          new Variable(
              "trust-store-password",
              "WALFEED_TRUST_STORE_PASSWORD",
              "--trust-store",
              "the trust store's"),
          new Variable("target-password", "PGPASSWORD", "--target", "the PostgreSQL user's"));

  private Passwords() {}

  /** Adds an option {@code --NAME-file} for each password of the command and those below it. */
  static void addFileOptions(CommandLine command) {
    CommandSpec spec = command.getCommandSpec();
    for (Variable password : VARIABLES) {
      if (spec.findOption(password.beside) != null) {
        String description = "Read " + password.whose + " password from this file.";
        spec.addOption(
            OptionSpec.builder("--" + password.name + FILE)
                .paramLabel("FILE")
                .type(Path.class)
                .description(description)
                .build());
      }
    }
    command.getSubcommands().values().forEach(Passwords::addFileOptions);
  }

  /** The variable that a line of an options file with this name sets; null if there is none. */
  static @Nullable String variableOf(String name) {
    return VARIABLES.stream()
        .filter(v -> v.name.equals(name))
        .map(Variable::variable)
        .findAny()
        .orElse(null);
  }

  /** Puts the passwords of the files that the command names into its environment. */
  static void readFiles(CommandSpec command, Map<String, String> environment) {
    for (Variable password : VARIABLES) {
      OptionSpec option = command.findOption("--" + password.name + FILE);
      Path file = option == null ? null : option.getValue();
      if (file != null) {
        try {
          environment.put(password.variable, TextFile.password(file));
        } catch (IllegalArgumentException e) {
          throw new IllegalArgumentException(
              "--" + password.name + FILE + ": " + e.getMessage(), e);
        }
      }
    }
  }
}
