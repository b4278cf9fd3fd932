package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.ReplayException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The {@code walfeed} command. A subcommand prints to its command line's {@code getOut()}, and
 * fails by throwing {@link CommandFailure} or {@link WalfeedException}.
 */
@Command(
    name = "walfeed",
    description = "Change data capture for Apache IoTDB.",
    mixinStandardHelpOptions = true,
    versionProvider = Version.class,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    sortSynopsis = false,
    subcommands = {
      StatusCommand.class,
      TailCommand.class,
      TopicCommand.class,
      GroupCommand.class,
      NodeCommand.class,
      DoctorCommand.class,
      WalCommand.class,
      ReplayCommand.class,
      VerifyCommand.class,
      ReplaysCommand.class,
      RejectsCommand.class,
      InstallCommand.Install.class,
      InstallCommand.Uninstall.class,
      CompletionCommand.class,
      CommandLine.HelpCommand.class,
    })
public final class WalfeedCommand {
  private static final String DEBUG_VARIABLE = "WALFEED_DEBUG";

  @Option(
      names = ConfiguredArguments.OPTION,
      paramLabel = "FILE",
      scope = ScopeType.INHERIT,
      description = "Take further options from this file. Repeat it for more.")
  @SuppressWarnings("UnusedVariable") // ConfiguredArguments reads it, before the real parse
  private List<Path> configFiles = new ArrayList<>();

  private final Map<String, String> environment;
  private final boolean mayPrompt;

  private WalfeedCommand(Map<String, String> environment, boolean mayPrompt) {
    this.environment = new HashMap<>(environment);
    this.mayPrompt = mayPrompt;
  }

  public static void main(String[] args) {
    Logging.configure(System.getenv().containsKey(DEBUG_VARIABLE));
    WalfeedCommand root = new WalfeedCommand(System.getenv(), true);
    StopSignal.exit(
        root.execute(FailFastOutput.standard(), FailFastOutput.quiet(System.err), args));
  }

  /** Runs a command inside this JVM, without prompts, and returns its exit code. */
  public static int run(
      Map<String, String> environment, OutputStream out, OutputStream err, String... args) {
    return new WalfeedCommand(environment, false)
        .execute(FailFastOutput.of(out), FailFastOutput.quiet(err), args);
  }

  static CommandLine definition() {
    return new WalfeedCommand(Map.of(), false).commandLine();
  }

  static WalfeedCommand of(CommandSpec subcommand) {
    return (WalfeedCommand) subcommand.root().userObject();
  }

  Map<String, String> environment() {
    return environment;
  }

  boolean mayPrompt() {
    return mayPrompt;
  }

  private CommandLine commandLine() {
    CommandLine line = new CommandLine(this);
    line.getCommandSpec().usageMessage().exitCodeListHeading("%nExit codes:%n");
    line.getCommandSpec().usageMessage().exitCodeList(ExitCode.meanings());
    Passwords.addFileOptions(line);
    return line.setCaseInsensitiveEnumValuesAllowed(true).setExpandAtFiles(false);
  }

  private int execute(PrintWriter out, PrintWriter err, String[] args) {
    CommandLine line = commandLine().setOut(out).setErr(err);
    UnaryOperator<String> locate = UnaryOperator.identity();
    try {
      try {
        if (!ConfiguredArguments.namesAFile(args)) {
          return dispatch(line.parseArgs(args), err);
        }
        ConfiguredArguments configured = new ConfiguredArguments(definition(), args);
        environment.putAll(configured.environment);
        locate = configured::locate;
        return dispatch(line.parseArgs(configured.arguments.toArray(String[]::new)), err);
      } finally {
        out.flush();
      }
    } catch (ParameterException e) {
      return misuse(e, locate, err);
    } catch (RuntimeException e) {
      Throwable cause = e instanceof CommandLine.ExecutionException ? e.getCause() : null;
      return failure(cause == null ? e : cause, locate, err);
    }
  }

  /** A command that only groups others, such as {@code walfeed group}, shows its usage. */
  private int dispatch(ParseResult parsed, PrintWriter err) {
    Integer helpCode = CommandLine.executeHelpRequest(parsed);
    if (helpCode != null) {
      return helpCode;
    }
    List<CommandLine> commands = parsed.asCommandLineList();
    CommandLine last = commands.get(commands.size() - 1);
    if (!(last.getCommand() instanceof Callable<?>)) {
      last.usage(err);
      return ExitCode.USAGE;
    }
    Passwords.readFiles(last.getCommandSpec(), environment);
    return new CommandLine.RunLast().execute(parsed);
  }

  private static int misuse(ParameterException e, UnaryOperator<String> locate, PrintWriter err) {
    CommandLine command = e.getCommandLine();

    String remedy = "see `" + command.getCommandSpec().qualifiedName() + " --help`";
    if (e instanceof UnmatchedArgumentException unmatched
        && !unmatched.getSuggestions().isEmpty()) {
      remedy = "did you mean " + unmatched.getSuggestions().get(0) + "? Or " + remedy;
    }
    String message = String.valueOf(e.getMessage()).replaceFirst("^Error: ", "");
    report(err, locate.apply(message) + "; " + remedy);
    return ExitCode.USAGE;
  }

  private int failure(Throwable failure, UnaryOperator<String> locate, PrintWriter err) {
    if (failure instanceof FailFastOutput.ClosedPipe) {
      return ExitCode.OK;
    }
    if (environment.containsKey(DEBUG_VARIABLE)) {
      failure.printStackTrace(err);
    }
    if (failure instanceof ReplayException replay) {
      CommandFailure known = ReplayIdentityOptions.failure(replay);
      report(err, String.valueOf(known.getMessage()));
      return known.exitCode();
    }
    if (failure instanceof CommandFailure known) {
      String message = String.valueOf(known.getMessage());
      report(err, known.exitCode() == ExitCode.USAGE ? locate.apply(message) : message);
      return known.exitCode();
    }
    if (failure instanceof WalfeedException known) {
      String hint =
          known.isLoginRefused() ? " (--user, " + SourceOptions.PASSWORD_VARIABLE + ")" : "";
      report(err, known.getMessage() + hint);
      return ExitCode.of(known);
    }
    if (failure.getClass() == IllegalArgumentException.class) {
      // The libraries check their arguments, which here are the user's.
      report(err, locate.apply(String.valueOf(failure.getMessage())));
      return ExitCode.USAGE;
    }
    if (failure instanceof IOException || failure instanceof UncheckedIOException) {
      report(err, failure instanceof IOException ? failure.toString() : "" + failure.getCause());
    } else {
      report(err, "unexpected " + failure + "; set " + DEBUG_VARIABLE + "=1 for a stack trace");
    }
    return ExitCode.FAILED;
  }

  /** Prints one line, whatever the message holds. */
  static void report(PrintWriter err, String message) {
    err.println("walfeed: " + Text.forTerminal(message.strip().replaceAll("\\s*\\R\\s*", " ")));
    err.flush();
  }
}
