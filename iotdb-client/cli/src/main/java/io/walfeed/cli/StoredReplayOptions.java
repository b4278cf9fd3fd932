package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import io.walfeed.replay.ReplayAdmin;
import io.walfeed.replay.ReplayStatus;
import java.io.PrintWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that name a replay which its target already knows. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class StoredReplayOptions {
  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(
      names = "--target",
      paramLabel = "URL",
      required = true,
      description = ReplayIdentityOptions.TARGET_HELP)
  private String target;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "The replay. Default: the topic, or the target's only replay.")
  private @Nullable String name;

  @Option(
      names = "--topic",
      paramLabel = "TOPIC",
      description = "Names a replay that has no --name.")
  private @Nullable String topic;

  ReplayAdmin admin() {
    PrintWriter err = command.commandLine().getErr();
    return new ReplayAdmin(
        target,
        ReplayIdentityOptions.environment(command),
        line -> err.println(Text.forTerminal(line)));
  }

  @Nullable String givenName() {
    return name != null ? name : topic;
  }

  String name() {
    String given = givenName();
    if (given != null) {
      return given;
    }
    List<String> names = admin().replays().stream().map(ReplayStatus::name).toList();
    if (names.isEmpty()) {
      throw new CommandFailure(ExitCode.NOT_FOUND, "the target has no replay");
    }
    if (names.size() > 1) {
      throw new CommandFailure(
          ExitCode.USAGE, "give a replay's name: the target has " + String.join(", ", names));
    }
    return names.get(0);
  }
}
