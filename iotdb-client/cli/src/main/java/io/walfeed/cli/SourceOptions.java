package io.walfeed.cli;

import io.walfeed.client.Source;
import java.io.Console;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The options of every command that talks to IoTDB. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class SourceOptions {
  static final String PASSWORD_VARIABLE = "WALFEED_PASSWORD";
  private static final String TRUST_STORE_VARIABLE = "WALFEED_TRUST_STORE_PASSWORD";
  static final Set<String> SECRET_VARIABLES = Set.of(PASSWORD_VARIABLE, TRUST_STORE_VARIABLE);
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

  @Option(names = "--tls", description = "Connect with TLS, and trust what the JVM trusts.")
  private boolean tls;

  @Option(
      names = "--trust-store",
      paramLabel = "FILE",
      description =
          "Connect with TLS, and trust the certificates in this PEM, PKCS12 or JKS file. Its password, if any, comes from "
              + TRUST_STORE_VARIABLE
              + ".")
  private @Nullable Path trustStore;

  @Option(
      names = "--thrift-compression",
      description = "For DataNodes with dn_rpc_thrift_compression_enable=true.")
  private boolean thriftCompression;

  @Option(
      names = "--map-address",
      paramLabel = "FROM=TO",
      description =
          "Connect to TO in place of a DataNode's address FROM. Each is HOST:PORT or HOST. Repeat it for more.")
  private List<String> mappings = new ArrayList<>();

  private @Nullable Source source;

  /** Asks for the password on the first call, if it has to. */
  Source source() {
    if (source == null) {
      // A mistake in the options shows before the prompt.
      sourceWith("");
      source = sourceWith(password());
    }
    return source;
  }

  private Source sourceWith(String password) {
    Source named = parsed("--source", () -> Source.of(addresses, user, password));
    Source plain =
        parsed("--map-address", () -> named.withAddressPairs(mappings))
            .withThriftCompression(thriftCompression);
    Path file = trustStore;
    if (file != null) {
      String secret = WalfeedCommand.of(command).environment().get(TRUST_STORE_VARIABLE);
      return parsed("--trust-store, " + TRUST_STORE_VARIABLE, () -> plain.withTls(file, secret));
    }
    return tls ? parsed("--tls", plain::withTls) : plain;
  }

  private Source parsed(String option, Supplier<Source> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new ParameterException(command.commandLine(), option + ": " + e.getMessage());
    }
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
