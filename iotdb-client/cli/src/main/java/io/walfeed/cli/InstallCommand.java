package io.walfeed.cli;

import io.walfeed.cli.install.Distribution;
import io.walfeed.cli.install.InstallException;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code walfeed install} and {@code walfeed uninstall}, which take the same folders. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
abstract class InstallCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = "--iotdb-home",
      paramLabel = "DIR",
      required = true,
      description = "The folder of an unpacked IoTDB, which holds conf and lib.")
  private Path home;

  @Option(
      names = "--iotdb-conf",
      paramLabel = "DIR",
      description =
          "The configuration folder, if the DataNode is started with another than conf. Default: "
              + Distribution.CONF_VARIABLE
              + ".")
  private @Nullable Path conf;

  abstract void change(Distribution distribution, PrintWriter out) throws IOException;

  void warn(String message) {
    WalfeedCommand.report(spec.commandLine().getErr(), "warning: " + message);
  }

  @Override
  public Integer call() throws IOException {
    Map<String, String> environment = new HashMap<>(WalfeedCommand.of(spec).environment());
    if (conf != null) {
      environment.put(Distribution.CONF_VARIABLE, conf.toString());
    }
    try {
      change(new Distribution(home, environment), spec.commandLine().getOut());
      return ExitCode.OK;
    } catch (InstallException e) {
      throw new CommandFailure(ExitCode.FAILED, String.valueOf(e.getMessage()), e);
    } catch (AccessDeniedException e) {
      throw new CommandFailure(
          ExitCode.FAILED, "no permission for " + e.getFile() + "; run this as IoTDB's owner", e);
    }
  }

  @Command(
      name = "install",
      description =
          "Add the agent to an IoTDB distribution, or upgrade it. It takes effect when the DataNode"
              + " restarts.")
  static final class Install extends InstallCommand {
    @Option(
        names = "--switch-charset",
        description =
            "Switch to UTF-8 a DataNode that has run in another charset. This is safe only if every"
                + " name that it has stored is ASCII.")
    private boolean switchCharset;

    @Override
    void change(Distribution distribution, PrintWriter out) throws IOException {
      List<Path> changed = distribution.install(switchCharset, this::warn);
      changed.forEach(file -> out.println("Wrote " + file));
      out.println(
          changed.isEmpty()
              ? "This agent is installed already; nothing changed."
              : "Restart the DataNode, on Java 17 or later. Then check with `walfeed doctor`.");
    }
  }

  @Command(
      name = "uninstall",
      description = "Undo `install`. Progress and retained WAL stay, and so does IoTDB's data.")
  static final class Uninstall extends InstallCommand {
    @Override
    void change(Distribution distribution, PrintWriter out) throws IOException {
      List<Path> changed = distribution.uninstall();
      changed.forEach(
          file -> out.println((file.toFile().exists() ? "Restored " : "Removed ") + file));
      out.println(
          changed.isEmpty()
              ? "The agent is not installed there; nothing changed."
              : "Drop the incremental topics, which IoTDB would serve as stock ones, then restart"
                  + " the DataNode.");
    }
  }
}
