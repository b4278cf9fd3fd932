package io.walfeed.cli.install;

import java.util.List;

/**
 * The block that loads the agent, in each of a distribution's environment scripts. Adding it and
 * removing it gives back the text that was there.
 *
 * <p>An exception's message is meant to follow the file's name.
 *
 * <p>The markers are a stored format: every later release must find the block of an earlier one.
 */
enum EnvScript {
  // The start script expands IOTDB_JMX_OPTS unquoted, which splits a path at its spaces. The Java
  // launcher's own variable understands quotes. Before Java 18 the default charset follows the
  // locale, and IoTDB writes its WAL in it. Our setting comes first, so that an operator's wins.
  // One script may source another, and a container may name the agent too, so it is added once.
  SHELL(
      "datanode-env.sh",
      "#",
      "\n",
      """
      walfeed_agent="${IOTDB_HOME:-$(dirname "${BASH_SOURCE:-$0}")/..}/ext/walfeed/walfeed-agent.jar"
      if [ ! -r "$walfeed_agent" ]; then
        echo "Walfeed: cannot read $walfeed_agent; the DataNode starts without the agent" >&2
      else
        IOTDB_JMX_OPTS="-Dfile.encoding=UTF-8 ${IOTDB_JMX_OPTS:-}"
        case "$IOTDB_JMX_OPTS ${JDK_JAVA_OPTIONS:-}" in
          *-javaagent:*walfeed-agent.jar*) walfeed_agent= ;;
        esac
        case "$walfeed_agent" in
          "") ;;
          *[[:space:]*?[]*) export JDK_JAVA_OPTIONS="${JDK_JAVA_OPTIONS:-} \\"-javaagent:$walfeed_agent\\"" ;;
          *) IOTDB_JMX_OPTS="${IOTDB_JMX_OPTS:-} -javaagent:$walfeed_agent" ;;
        esac
      fi
      """),

  BATCH(
      "datanode-env.bat",
      "@REM",
      "\r\n",
      """
      @set "WALFEED_AGENT={home}\\ext\\walfeed\\walfeed-agent.jar"
      @if exist "%WALFEED_AGENT%" set IOTDB_JMX_OPTS=-Dfile.encoding=UTF-8 %IOTDB_JMX_OPTS% "-javaagent:%WALFEED_AGENT%"
      @if not exist "%WALFEED_AGENT%" echo Walfeed: cannot read "%WALFEED_AGENT%"; the DataNode starts without the agent 1>&2
      """);

  private final String fileName;
  private final String comment;
  private final String usualLineEnd;
  private final String begin;
  private final String end;
  private final String body;

  EnvScript(String fileName, String comment, String usualLineEnd, String body) {
    this.fileName = fileName;
    this.comment = comment;
    this.usualLineEnd = usualLineEnd;
    this.begin = comment + " BEGIN walfeed";
    this.end = comment + " END walfeed";
    this.body = body;
  }

  String fileName() {
    return fileName;
  }

  /** Whether the text has a block that sets the charset, which the first release's did not. */
  boolean setsCharset(String text) throws InstallException {
    int from = text.indexOf(begin);
    return from >= 0 && text.substring(from, blockEnd(text, from)).contains("-Dfile.encoding");
  }

  /**
   * Replaces the block where it is, or appends it.
   *
   * @param batchHome how a batch file in this place names IoTDB's folder
   */
  String withAgent(String text, String batchHome) throws InstallException {
    checkNotLoadedByHand(withoutAgent(text));
    String lineEnd = text.contains("\r\n") ? "\r\n" : text.contains("\n") ? "\n" : usualLineEnd;
    String block =
        (begin + " (format 1; `walfeed uninstall` removes this block)\n" + body + end + "\n")
            .replace("{home}", batchHome)
            .replace("\n", lineEnd);
    int from = text.indexOf(begin);
    return from < 0
        ? text + lineEnd + block
        : text.substring(0, from) + block + withoutAgent(text.substring(blockEnd(text, from)));
  }

  String withoutAgent(String text) throws InstallException {
    if (text.indexOf('\0') >= 0) {
      throw new InstallException("is not plain text (UTF-16?). Save it as UTF-8 and try again.");
    }
    int from = text.indexOf(begin);
    if (from < 0) {
      if (text.contains(end)) {
        throw unpaired(end, begin);
      }
      return text;
    }
    String before = text.substring(0, from);
    String after = withoutAgent(text.substring(blockEnd(text, from)));
    String trimmed = before.replaceFirst("\\r?\\n\\z", "");
    // The line end before the block is ours, unless lines added since depend on it.
    return (after.isEmpty() || trimmed.endsWith("\n") ? trimmed : before) + after;
  }

  private int blockEnd(String text, int from) throws InstallException {
    int marker = text.indexOf(end, from);
    int next = text.indexOf(begin, from + 1);
    if (marker < 0 || (next >= 0 && next < marker)) {
      throw unpaired(begin, end);
    }
    int newline = text.indexOf('\n', marker);
    return newline < 0 ? text.length() : newline + 1;
  }

  private InstallException unpaired(String present, String missing) {
    return new InstallException(
        "has the line '%s' without '%s'. Remove what is left of that block and try again."
            .formatted(present, missing));
  }

  /** The lines that are not comments. */
  List<String> commands(String text) {
    return text.lines()
        .map(String::strip)
        .filter(line -> !line.startsWith(comment) && !line.matches("(?i)(@?rem\\b|::).*"))
        .toList();
  }

  /** Fails if a line outside the block loads the agent, since that line would stay in force. */
  void checkNotLoadedByHand(String textWithoutBlock) throws InstallException {
    for (String line : commands(textWithoutBlock)) {
      if (line.contains("-javaagent") && line.contains("walfeed")) {
        throw new InstallException(
            "loads the agent with a line of its own. Remove it and try again: %s".formatted(line));
      }
    }
  }
}
