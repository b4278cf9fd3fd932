package io.walfeed.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a request was refused. The message is one line, with the remedy if there is one.
 *
 * @param features the agent's, when it refuses a HELLO. That is how agents, which have no login,
 *     learn each other's. The first release sends none.
 */
public record Failure(Code code, String message, @Nullable List<String> features) {
  public Failure(Code code, String message) {
    this(code, message, null);
  }

  /** A code from a later release decodes as null. */
  public enum Code {
    BAD_REQUEST,
    DENIED,
    UNKNOWN_TOPIC,
    UNKNOWN_GROUP,
    /** The connection has not joined, or its group was deleted or its topic dropped. */
    NOT_JOINED,
    /** A seek outside what is retained. */
    OUT_OF_RANGE,
    /** A stream has stopped at data that is lost or damaged, until the group is reset past it. */
    STREAM_FAILED,
    /** The agent cannot serve until an operator acts: a bad setting, or an unusable WAL. */
    MISCONFIGURED,
    /** Worth retrying: a DataNode or the ConfigNode is down, say. */
    UNAVAILABLE,
    /** An operator has put the member out of its group. It must not join again under that id. */
    EVICTED
  }
}
