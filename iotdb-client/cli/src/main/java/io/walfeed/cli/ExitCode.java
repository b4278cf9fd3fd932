package io.walfeed.cli;

import io.walfeed.client.WalfeedException;
import java.util.LinkedHashMap;
import java.util.Map;

/** The exit codes of every command. */
final class ExitCode {
  static final int OK = 0;
  static final int FAILED = 1;
  static final int USAGE = 2;
  static final int UNAVAILABLE = 3;
  static final int DENIED = 4;
  static final int NOT_FOUND = 5;
  static final int DATA_LOST = 6;

  private ExitCode() {}

  static Map<String, String> meanings() {
    Map<String, String> meanings = new LinkedHashMap<>();
    meanings.put("" + OK, "Success.");
    meanings.put("" + FAILED, "The command failed, or a check found a problem.");
    meanings.put("" + USAGE, "The arguments are wrong.");
    meanings.put("" + UNAVAILABLE, "A server cannot be reached. Trying again may help.");
    meanings.put("" + DENIED, "The login or a privilege was refused.");
    meanings.put("" + NOT_FOUND, "There is no such topic, group or file.");
    meanings.put("" + DATA_LOST, "The data asked for is not retained, or is damaged.");
    return meanings;
  }

  static int of(WalfeedException failure) {
    return switch (failure.kind()) {
      case UNAVAILABLE -> UNAVAILABLE;
      case DENIED -> DENIED;
      case UNKNOWN_TOPIC, UNKNOWN_GROUP -> NOT_FOUND;
      case OUT_OF_RANGE, STREAM_FAILED -> DATA_LOST;
      default -> FAILED;
    };
  }
}
