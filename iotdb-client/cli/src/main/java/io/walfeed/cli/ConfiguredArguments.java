package io.walfeed.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walfeed.cli.config.OptionsFile;
import io.walfeed.cli.config.OptionsFile.Entry;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/**
 * A command line with the options of its {@code --config} files added. The command line wins over a
 * file, a later file over an earlier one, and a command's own section over a wider one.
 */
final class ConfiguredArguments {
  static final String OPTION = "--config";

  private static final Set<String> YES = Set.of("true", "yes", "on", "1");
  private static final Set<String> NO = Set.of("false", "no", "off", "0");

  final List<String> arguments;

  /** The passwords that the files hold, by their variables. */
  final Map<String, String> environment = new HashMap<>();

  private final CommandLine root;
  private final List<Entry> used = new ArrayList<>();

  /** It uses up the definition. Throws {@link IllegalArgumentException} for a wrong file. */
  ConfiguredArguments(CommandLine definition, String... given) {
    root = definition;
    arguments = new ArrayList<>(List.of(given));
    // The options that are required may be in a file. The real parse reports what is still wrong.
    commands(root).forEach(command -> command.parser().collectErrors(true));
    ParseResult last = root.parseArgs(given);
    Set<Path> files = new LinkedHashSet<>(last.matchedOptionValue(OPTION, List.<Path>of()));
    List<String> words = new ArrayList<>();
    while (last.hasSubcommand()) {
      last = last.subcommand();
      words.add(last.commandSpec().name());
      files.addAll(last.matchedOptionValue(OPTION, List.<Path>of()));
    }
    Map<String, List<Entry>> chosen = new LinkedHashMap<>();
    files.forEach(file -> chosen.putAll(choose(file, words)));
    for (List<Entry> same : chosen.values()) {
      apply(same, last);
    }
  }

  static boolean namesAFile(String... given) {
    return Stream.of(given).anyMatch(a -> a.equals(OPTION) || a.startsWith(OPTION + "="));
  }

  private static Stream<CommandSpec> commands(CommandLine from) {
    return Stream.concat(
        Stream.of(from.getCommandSpec()),
        from.getSubcommands().values().stream().flatMap(ConfiguredArguments::commands));
  }

  private @Nullable CommandLine find(List<String> words) {
    CommandLine command = root;
    for (String word : words) {
      command = command == null ? null : command.getSubcommands().get(word);
    }
    return command;
  }

  /** Checks every line, and returns those that count for the command, by what they set. */
  private Map<String, List<Entry>> choose(Path file, List<String> words) {
    List<Entry> entries = new ArrayList<>(OptionsFile.read(file, section -> find(section) != null));
    entries.forEach(this::requireKnown);
    entries.removeIf(entry -> Collections.indexOfSubList(words, entry.section()) != 0);
    entries.sort(Comparator.comparingInt(entry -> entry.section().size()));
    Map<String, List<Entry>> chosen = new LinkedHashMap<>();
    for (Entry entry : entries) {
      String setting =
          entry.name().replaceFirst("^no-", "").replaceFirst("password-file$", "password");
      List<Entry> same = chosen.computeIfAbsent(setting, any -> new ArrayList<>());
      same.removeIf(wider -> !wider.section().equals(entry.section()));
      same.add(entry);
    }
    return chosen;
  }

  /** A line outside a section may be meant for another command, but not for none. */
  private void requireKnown(Entry entry) {
    if (commands(requireNonNull(find(entry.section()))).allMatch(c -> optionOf(entry, c) == null)) {
      String commands =
          entry.section().isEmpty()
              ? "no command has"
              : String.join(" ", entry.section()) + " has no";
      String article = entry.section().isEmpty() ? " an option " : " option ";
      // A line that is only a word may be a password that has lost its name.
      String name = entry.value() == null ? "of this name" : "--" + entry.name();
      throw entry.invalid(commands + article + name);
    }
  }

  private static @Nullable OptionSpec optionOf(Entry entry, CommandSpec command) {
    String name = entry.name() + (Passwords.variableOf(entry.name()) == null ? "" : "-file");
    OptionSpec option =
        command.optionsMap().getOrDefault("--" + name, command.optionsMap().get("--no-" + name));
    return option == null || option.inherited() || command.parent() == null ? null : option;
  }

  private void apply(List<Entry> same, ParseResult given) {
    OptionSpec option = optionOf(same.get(0), given.commandSpec());
    if (option == null || given.hasMatchedOption(option)) {
      return;
    }
    if (same.size() > 1 && !option.isMultiValue()) {
      throw same.get(1)
          .invalid("line " + same.get(0).line() + " has set " + same.get(0).name() + " already");
    }
    for (Entry entry : same) {
      String value = entry.value();
      String variable = Passwords.variableOf(entry.name());
      if (option.arity().max() == 0) {
        if (isYes(entry) == option.longestName().equals("--" + entry.name())) {
          add(option.longestName());
        }
      } else if (value == null || value.isEmpty()) {
        throw entry.invalid(entry.name() + " needs a value");
      } else if (variable != null) {
        environment.put(variable, value);
      } else {
        boolean path = option.auxiliaryTypes()[0] == Path.class;
        add(option.longestName() + "=" + (path ? entry.file().resolveSibling(value) : value));
        used.add(entry);
      }
    }
  }

  private static boolean isYes(Entry entry) {
    String value = requireNonNullElse(entry.value(), "true").toLowerCase(Locale.ROOT);
    if (!YES.contains(value) && !NO.contains(value)) {
      throw entry.invalid(entry.name() + " takes true or false");
    }
    return YES.contains(value);
  }

  private void add(String argument) {
    int endOfOptions = arguments.indexOf("--");
    arguments.add(endOfOptions < 0 ? arguments.size() : endOfOptions, argument);
  }

  /** Puts the file and the line before an error about a value that came from there. */
  String locate(String error) {
    Predicate<Entry> byValue = entry -> error.contains("'" + entry.value() + "'");
    Predicate<Entry> byName =
        entry ->
            Pattern.compile("(--|^|^the )" + entry.name() + "(?![\\w-])").matcher(error).find();
    return Stream.of(byName.and(byValue), byName, byValue)
        .flatMap(matches -> used.stream().filter(matches))
        .findFirst()
        .map(entry -> entry.place() + ": " + error)
        .orElse(error);
  }
}
